PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Each worker holds a TensorFlow of its own, so their number does not grow with the cores.
PYTEST := $(BIN)/pytest -n 2 --dist worksteal
# Each of these gets new workers, and leaves out the folders before it.
SLOW_FOLDERS := tests/zoo tests

.PHONY: demo test test-slow test-all lint install

demo: install
	$(BIN)/zoo compare quickstart --out out/quickstart

test: install
	$(PYTEST) -m "not slow"

# TensorFlow never frees all of a traced graph, so only new workers give the memory back.
# pytest exits with 5 if a folder has no slow test.
test-slow: install
	@status=0; ignored=; \
	for folder in $(SLOW_FOLDERS); do \
		echo "The slow tests of $$folder"; \
		$(PYTEST) -m slow $$folder $$ignored || [ $$? = 5 ] || status=1; \
		ignored="$$ignored --ignore=$$folder"; \
	done; \
	exit $$status

test-all: test test-slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/installed

$(VENV)/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements.txt -e ".[dev]"
	touch $@
