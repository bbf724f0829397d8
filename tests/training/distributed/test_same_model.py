"""One device, accumulation, replicas and workers all give the same model."""

import functools
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo_cli.launcher import free_addresses

ROOT = Path(__file__).parents[3]
BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/equal_weights.py"))
RAW_DATA = Path(__file__).with_name("raw_data.py")
train, make = BENCHMARK["train"], BENCHMARK["make"]


def two_replicas():
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())


@functools.cache
def on_one_device(case):
    return train(case, tf.distribute.get_strategy())


@pytest.mark.slow
@pytest.mark.parametrize("kind", BENCHMARK["KINDS"])
def test_replicas_that_accumulate_give_the_weights_of_one_device(kind):
    found = train(f"{kind}-sgd", two_replicas(), passes=2)
    assert_allclose(found, on_one_device(f"{kind}-sgd"), atol=1e-4, equal_nan=False)


@pytest.mark.slow
def test_adam_finds_no_rounding_errors_to_magnify():
    """A bias on attention's keys has only those for a gradient, and would drift by 1e-4."""
    found = train("pretrain-muon", tf.distribute.get_strategy(), passes=3)
    assert_allclose(found, on_one_device("pretrain-muon"), atol=2e-5, equal_nan=False)


@pytest.mark.slow
def test_a_mean_of_means_does_not():
    found = train("meanofmeans-sgd", tf.distribute.get_strategy(), passes=2)
    assert np.abs(found - on_one_device("transformer-sgd"))[:-2].max() > 1e-3


@pytest.mark.slow
def test_replicas_drop_other_units_and_see_each_example_once_in_one_graph():
    class Watched(zoo.Classifier):
        def batch_loss(self, batch, training):
            traced.append(training)
            mask = self.dropout(tf.ones([64]), training=training)
            tf.numpy_function(lambda *one: seen.append(one), [training, batch["label"], mask], [])
            return super().batch_loss(batch, training)

    seen, traced, names = [], [], [str(number) for number in range(23)]
    with two_replicas().scope():
        model = Watched(zoo.RNNEncoder(width=4), zoo.text.learn_words(["a"], 5), labels=names)
        model.compile("sgd")
    batches = model.batches([("a " * (1 + int(name) % 7), name) for name in names], tokens=15)
    model.fit(batches, validation_data=batches, epochs=2, verbose=0)

    for phase in (True, False):
        labels = np.concatenate([label for training, label, _ in seen if training == phase])
        assert sorted(labels.ravel()) == sorted([*range(23)] * 2)
    assert any(len(labels) == 0 for _, labels, _ in seen)
    masks = [mask.tobytes() for training, _, mask in seen if training]
    assert len(set(masks)) == len(masks) == 2 * 2 * len(batches)
    assert traced == [True, True, False, False]
    first, second = model.dropout.seed_generator.state.value.values
    assert first.numpy().tolist() == second.numpy().tolist()


def test_kerass_own_accumulation_is_refused_for_as_long_as_it_fails():
    with two_replicas().scope():
        optimizer = functools.partial(keras.optimizers.SGD, gradient_accumulation_steps=2)
        with pytest.raises(zoo.InputError, match=r"compile\(accumulation_steps"):
            make("classify")[0].compile(optimizer())
        stock = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
        stock.compile(optimizer(), "mse")
    with pytest.raises(RuntimeError, match="merge_call"):
        stock.fit(np.ones([4, 1]), np.ones(4), verbose=0)


SCRIPT = """
import runpy, sys, zoo, numpy, tensorflow as tf
strategy = tf.distribute.MultiWorkerMirroredStrategy()
numpy.save("weights.npy", runpy.run_path(sys.argv[1])["train"]("transformer-sgd", strategy))
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
with strategy.scope():
    exec(sys.argv[2])
runpy.run_path(sys.argv[3])["fit_on_raw_data"](strategy, "raw.json")
"""


@pytest.mark.slow
def test_two_workers_give_the_weights_of_one_and_run_the_manuals_example(
    pairs, write_pairs, tmp_path
):
    page = (ROOT / "docs/guides/python.md").read_text()
    (example,) = (one for one in re.findall(r"```python\n(.*?)```", page, re.S) if "en-de" in one)
    command = [
        sys.executable,
        "-c",
        SCRIPT,
        ROOT / "benchmarks/equal_weights.py",
        example,
        RAW_DATA,
    ]
    cluster, folders, workers = {"worker": free_addresses(2)}, [tmp_path / "0", tmp_path / "1"], []
    for index, folder in enumerate(folders):
        folder.mkdir()
        write_pairs(folder, "train", pairs[::10])
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        workers.append(
            subprocess.Popen(command, cwd=folder, env=os.environ | {"TF_CONFIG": config})
        )
    try:
        assert [worker.wait(600) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    for folder in folders:
        assert_allclose(
            np.load(folder / "weights.npy"), on_one_device("transformer-sgd"), atol=1e-4
        )
    runpy.run_path(str(RAW_DATA))["fit_on_raw_data"](
        tf.distribute.get_strategy(), tmp_path / "raw.json"
    )
    wanted, *found = (json.loads((one / "raw.json").read_text()) for one in (tmp_path, *folders))
    assert_allclose(found, [wanted] * 2, atol=1e-5)
    assert [sorted(path.name for path in one.glob("en-de*")) for one in folders] == [
        ["en-de", "en-de.keras"],
        [],
    ]
    (line,) = keras.saving.load_model(folders[0] / "en-de.keras").translate(["one two"])
    served = tf.saved_model.load(folders[0] / "en-de").signatures["serving_default"]
    assert served(text=tf.constant(["one two"]))["text"].numpy()[0].decode() == line
