"""Rules for the shape of the library, and for what `import zoo` does."""

import ast
import subprocess
import sys
from pathlib import Path

import keras
import pytest

import zoo
from zoo.tasks.registry import TASK_CLASSES

LIBRARY = Path(zoo.__file__).parent
SOURCES = {path: ast.parse(path.read_bytes()) for path in LIBRARY.rglob("*.py")}
NAMED_TUPLE_METHODS = {"_replace", "_asdict", "_fields"}


def subclasses(parent):
    for child in parent.__subclasses__():
        yield child
        yield from subclasses(child)


def test_no_class_is_more_than_three_steps_below_a_keras_model():
    steps = {
        model.__name__: model.__mro__.index(keras.Model)
        for model in subclasses(keras.Model)
        if model.__module__.startswith("zoo.")
    }
    assert steps["Classifier"] == 3
    assert {name: count for name, count in steps.items() if count > 3} == {}


def test_no_task_is_named_outside_the_tasks_folder():
    named = [
        f"{path}:{node.lineno}"
        for path, tree in SOURCES.items()
        if not path.is_relative_to(LIBRARY / "tasks")
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node.value in TASK_CLASSES
    ]
    assert named == []


def test_private_names_of_other_libraries_are_used_in_one_module():
    def private_attributes(trees, context):
        return {
            node.attr
            for tree in trees
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, context)
            if node.attr == "__internal__" or (node.attr[0] == "_" and node.attr[1] != "_")
        }

    trees = [tree for path, tree in SOURCES.items() if path.name != "private_apis.py"]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    own = private_attributes(trees, ast.Store) | NAMED_TUPLE_METHODS
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    assert private_attributes(trees, ast.Load) - own == set()
    modules = {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
    assert not [name for name in modules if name.startswith(("keras.src", "tensorflow."))]


@pytest.mark.slow
@pytest.mark.parametrize("imports", ["import zoo, keras", "import keras, zoo"])
def test_importing_zoo_lets_keras_open_a_saved_model_in_a_fresh_process(imports, tmp_path):
    words = zoo.text.learn_words(["a b", "b a"])
    model = zoo.Classifier(zoo.BertEncoder(width=8, layers=1), words, "xy")
    model.compile()
    model.save(tmp_path / "model.keras")
    program = f"{imports}, sys; print(keras.saving.load_model(sys.argv[1]).classify(['a b']))"
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model.keras"])
    assert printed.decode().strip() == str(model.classify(["a b"]))


SETTINGS_AROUND_THE_IMPORT = """
import logging, os, sys, warnings
os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="1")
import keras, numpy as np, tensorflow as tf
keras.config.set_dtype_policy("mixed_bfloat16"), keras.utils.set_random_seed(3)
logging.basicConfig(level=logging.INFO), warnings.simplefilter("default")

def settings():
    streams = sys.stdout, sys.stderr, os.fstat(1).st_ino, os.fstat(2).st_ino
    logs = logging.root.level, [*logging.root.handlers], tf.get_logger().level, [*warnings.filters]
    own = keras.config.dtype_policy().name, np.random.get_state()[1].tolist(), dict(os.environ)
    return streams, logs, own

before = settings()
print("importing", file=sys.stderr)
import zoo
assert settings() == before
"""


@pytest.mark.slow
def test_importing_zoo_prints_nothing_and_changes_no_setting():
    done = subprocess.run([sys.executable, "-c", SETTINGS_AROUND_THE_IMPORT], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.partition(b"importing\n")[2]) == (0, b"", b"")
