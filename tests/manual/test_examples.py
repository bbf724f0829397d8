"""Every link of the manual leads somewhere, and every example parses."""

import ast
import functools
import itertools
import json
import re
import shlex
import subprocess

import pandas as pd
import pytest
import typer

import zoo
import zoo.testing
from training.recipe.loading import load_recipe
from training.recipe.reading import read_yaml
from zoo_cli.main import app

COMMANDS = typer.main.get_command(app).commands
# What an example of a part of a recipe leaves out
REST_OF_A_RECIPE = {"task": "translate", "data": "multi30k-en-de"}


def zoo_commands(script):
    """Yield the arguments of each `zoo` command in some shell lines."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        for is_operator, command in itertools.groupby(words, {"|", "&", "&&", ">"}.__contains__):
            if not is_operator and "zoo" in (command := list(command)):
                yield command[command.index("zoo") + 1 :]


def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_readme_or_the_table_of_tasks_leads_to_every_page(docs):
    listed = (docs.parent / "README.md").read_text() + (docs / "tasks.md").read_text()
    pages = [str(page.relative_to(docs)) for page in docs.glob("**/*.md")]
    assert [name for name in pages if name not in listed] == []


def test_its_shell_lines_parse(page, examples):
    for script in examples(page, "sh"):
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
        for name, *arguments in zoo_commands(script):
            COMMANDS[name].make_context(name, arguments)
    # A command within a sentence may leave out what is required.
    for name, rest in re.findall(r"`zoo (\w+)([^`]*)`", page.read_text()):
        flags = {flag for parameter in COMMANDS[name].params for flag in parameter.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= flags


def test_a_misspelt_flag_would_be_found():
    ((name, *arguments),) = zoo_commands("seq 3 | zoo predict model --image made > log  # typo")
    with pytest.raises(Exception, match="No such option"):
        COMMANDS[name].make_context(name, arguments)


def test_its_recipes_load(page, examples):
    for text in examples(page, "yaml"):
        # Other tests run the recipes with plugins, and read the Kubernetes job.
        if "plugins:" not in text and "apiVersion:" not in text:
            load_recipe(REST_OF_A_RECIPE | read_yaml(text))


def test_its_python_and_json_parse_and_name_what_exists(page, examples):
    for text in examples(page, "json"):
        json.loads(text)
    for text in examples(page, "python"):
        ast.parse(text)
    if page.name != "CHANGELOG.md":
        code = " ".join(re.findall(r"`[^`]+`", page.read_text()))
        for name in set(re.findall(r"(?<![\w/.-])zoo\.(?!json)[\w.]*\w", code)):
            functools.reduce(getattr, name.split(".")[1:], zoo)


@pytest.mark.slow
def test_the_forecast_example_runs(docs, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    days = pd.date_range("2024-01-01", periods=50, name="day")
    pd.DataFrame({"north": range(50), "south": 3}, days).to_csv("sales.csv")
    (example,) = (one for one in examples(docs / "guides/python.md", "python") if "sales" in one)
    exec(example, names := {})
    assert list(names["model"].forecast(names["past"]).index) == list(days[-7:])


@pytest.mark.slow
def test_the_added_architecture_ignores_padding(docs, examples):
    plugins = examples(docs / "guides/extending.md", "python")
    (example,) = (one for one in plugins if "register_encoder" in one)
    exec(example, names := {"__name__": "convolution"})
    try:
        (check,) = (one for one in zoo.testing.CHECKS if "padding" in one.__name__)
        check(lambda: (names["ConvolutionEncoder"](width=16), zoo.RNNDecoder(width=16)))
    finally:
        del zoo.registry.ENCODERS["convolution"]
