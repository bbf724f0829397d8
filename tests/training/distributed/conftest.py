import json
import os
import subprocess
import sys

import keras
import numpy as np
import pytest
import yaml

import training
import zoo

# With SLOW set, a run lasts long enough to be hit in the middle.
PLUGIN = """
import os, time, tensorflow as tf
from training.loop.display import Display

tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
if os.environ.get("SLOW"):
    Display.step = lambda *_: time.sleep(0.2)
"""


@pytest.fixture(scope="session")
def recipe_file(pairs, write_pairs, tmp_path_factory):
    """Without dropout, and with plain SGD, which would show a wrong scale."""
    folder = tmp_path_factory.mktemp("recipe")
    (folder / "plugin.py").write_text(PLUGIN)
    model = dict(architecture="transformer", layers=1, width=8, heads=2, feed_forward=8, dropout=0)
    recipe = {
        "task": "translate",
        "data": {"train": write_pairs(folder, "train", pairs)},
        "tokenizer": {"kind": "word", "size": 14},
        "metric": "chrf",
        "budget": {"steps": 60},
        "training": dict(batch_tokens=100, validations=6, average=2, patience=None, max_length=8)
        | dict(optimizer="sgd", learning_rate=0.1, clip_norm=None, precision="float32"),
        "plugins": ["plugin.py"],
        "models": {"tiny": model},
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "recipe.yaml"


@pytest.fixture(scope="session")
def finish(recipe_file):
    """Runs the recipe to its end in this process, and returns the weights."""

    def run(out, **overrides):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(zoo.Translator, "export", lambda *_, **__: None)
            (system,) = training.train(recipe_file, out, overrides=overrides)
        weights = keras.saving.load_model(system.keras, compile=False).get_weights()
        return np.concatenate([one.ravel() for one in weights])

    return run


@pytest.fixture(scope="session")
def unbroken(finish, tmp_path_factory):
    return finish(tmp_path_factory.mktemp("unbroken"))


class Command(subprocess.Popen):
    def read_until(self, text):
        said = ""
        for line in self.stderr:
            said += line
            if text in line:
                return said
        pytest.fail(f"It ended without saying {text!r}:\n{said}")

    def result(self):
        """Its status and the rest of its output. The limit only turns a hang into a failure."""
        self.wait(300)
        return self.returncode, self.stdout.read(), self.stderr.read()


@pytest.fixture
def start(recipe_file):
    started = []

    def run(verb, out, *flags, worker=None, within=(), **env):
        if worker is not None:
            task = {"type": "worker", "index": worker[0]}
            env["TF_CONFIG"] = json.dumps({"cluster": {"worker": worker[1]}, "task": task})
        zoo_command = [sys.executable, "-m", "zoo_cli", verb, recipe_file, "--out", out, *flags]
        pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        started.append(Command([*within, *zoo_command], env=os.environ | env, **pipes))
        return started[-1]

    yield run
    for command in started:
        command.kill()
        command.communicate()
