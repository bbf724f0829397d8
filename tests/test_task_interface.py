"""A task is registered once in each package, and nothing else knows its name."""

import ast
import itertools
import re
from pathlib import Path

import pytest

import zoo
from savedmodels.tasks.registry import PREDICTION, SCORING
from training.tasks.registry import TRAINING
from zoo.tasks.registry import TASK_CLASSES

ROOT = Path(__file__).parents[1]
PACKAGES = ("zoo_io", "zoo", "savedmodels", "training", "zoo_cli")
# In a template or a script: `task == "tag"`, `"tag" != task` or `task in ("tag", …)`.
COMPARED = r"""(?:[=!]=|\bin)\s*[(\[]?\s*["']({0})["']|["']({0})["']\s*[=!]="""


def test_the_three_registries_agree():
    assert TASK_CLASSES.keys() == PREDICTION.keys()
    assert TRAINING.keys() == SCORING.keys()
    assert PREDICTION.keys() - SCORING.keys() == {"embed", "fill-mask"}  # They are not trained.


@pytest.mark.parametrize("registry", [TASK_CLASSES, PREDICTION, SCORING, TRAINING])
def test_no_task_stands_in_for_an_unknown_one(registry):
    with pytest.raises(zoo.InputError, match=r"unknown task 'clasify'\. Did you mean 'classify'"):
        registry["clasify"]


def branches_on_a_task(source):
    """Return the lines that compare with a task's name or class, or key a table by its name."""
    classes = {task.__name__ for task in TASK_CLASSES.values()}

    def names_a_task(node):
        if isinstance(node, ast.Tuple | ast.List | ast.Set | ast.BinOp | ast.MatchValue):
            return any(map(names_a_task, ast.iter_child_nodes(node)))
        if isinstance(node, ast.Constant):
            return node.value in tuple(TASK_CLASSES)
        return ast.unparse(node).rpartition(".")[2] in classes

    def tested_parts(node):
        if isinstance(node, ast.Compare):
            return [node.left, *node.comparators]
        if isinstance(node, ast.MatchValue):
            return [node]
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
            return node.args[1:]
        if isinstance(node, ast.Subscript):
            return [node.slice] if isinstance(node.slice, ast.Constant) else []
        return filter(None, node.keys) if isinstance(node, ast.Dict) else []

    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if any(map(names_a_task, tested_parts(node)))
    ]


@pytest.mark.parametrize(
    "source",
    ['task == "tag"', 'task in ("parse", "x")', '{"classify": 1}', "isinstance(model, Tagger)"],
)
def test_a_branch_on_a_task_is_seen(source):
    assert branches_on_a_task(source) == [1]


def test_nothing_outside_the_folders_of_tasks_branches_on_a_task():
    compared = re.compile(COMPARED.format("|".join(TASK_CLASSES)))
    found, read = {}, 0
    for path in itertools.chain(*((ROOT / package).rglob("*.*") for package in PACKAGES)):
        if "tasks" in path.relative_to(ROOT).parts or path.suffix not in (".py", ".html", ".js"):
            continue
        source, read = path.read_text(encoding="utf-8"), read + 1
        if places := (branches_on_a_task if path.suffix == ".py" else compared.findall)(source):
            found[str(path.relative_to(ROOT))] = places
    assert read > 100
    assert found == {}


def test_each_task_is_registered_under_its_own_name():
    assert [task.name for task in PREDICTION.values()] == list(PREDICTION)
