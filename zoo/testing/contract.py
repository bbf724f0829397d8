"""The checks. Each takes a function that makes a new encoder and decoder, and may raise."""

import atexit
import functools
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from zoo.architectures import Decoder, Encoder
from zoo.layers.dropout import GumbelNoise
from zoo.private_apis import nested_layers
from zoo.tasks.translate.translator import Translator
from zoo.text import learn_words

Make = Callable[[], tuple[Encoder, Decoder]]

PAIRS = [("a b a a", "b a b"), ("b", "a a a b"), ("b b a b a", "b"), ("a a", "a b")]
SOURCES, TARGETS = (list(side) for side in zip(*PAIRS, strict=True))

assert_close = functools.partial(assert_allclose, rtol=1e-4, atol=1e-4)


def _model(make: Make) -> Translator:
    keras.utils.set_random_seed(0)
    model = Translator(*make(), learn_words(PAIRS, size=6), max_length=8)
    # A weight that starts at zero would hide the faults of the layers before it.
    chance = np.random.default_rng(0)
    noisy = [weight + chance.normal(0, 0.1, weight.shape) for weight in model.get_weights()]
    model.set_weights(noisy)
    return model


def _batch(model: Translator, sources: list[str], targets: list[str]) -> dict[str, tf.Tensor]:
    return {"source": model.source_ids(sources), "target": model.target_ids(targets)}


def steps_give_the_teacher_forced_logits(make: Make) -> None:
    model, beam = _model(make), 2
    # Each sentence has two hypotheses, with different targets.
    targets = [target for both in zip(TARGETS, TARGETS[::-1], strict=True) for target in both]
    batch = _batch(model, [source for source in SOURCES for _ in range(beam)], targets)
    expected = model(batch).numpy()
    encoded = model.encode(model.source_ids(SOURCES))
    fixed, state = model.decoder.start({"source": encoded}, len(SOURCES), beam)
    ids = tf.fill([len(SOURCES), beam], model.target_tokenizer.start_id)
    for position in range(expected.shape[1]):
        vectors = model.target_embedder(ids)
        hidden, state = model.decoder.step(vectors, tf.constant(position), fixed, state)
        logits = model.head.logits(hidden).numpy().reshape(len(targets), -1)
        assert_close(logits, expected[:, position])
        ids = tf.reshape(batch["target"][:, position], [-1, beam])


def no_position_sees_its_future(make: Make) -> None:
    model = _model(make)
    logits = model(_batch(model, ["a b"] * 2, ["a b a a", "a b b b"])).numpy()
    assert_close(logits[0, :3], logits[1, :3])
    assert_equal(np.allclose(logits[0, 3], logits[1, 3]), False, "the past is not seen")


def padding_and_neighbours_change_nothing(make: Make) -> None:
    model = _model(make)
    batch = _batch(model, SOURCES, TARGETS)
    together = model({side: tf.pad(ids, [[0, 0], [0, 2]]) for side, ids in batch.items()}).numpy()
    found = model.search(model.encode(batch["source"]), 3, 0.6, 4)
    for row, (source, target) in enumerate(PAIRS):
        alone = _batch(model, [source], [target])
        logits = model(alone).numpy()[0]
        assert_close(together[row, : len(logits)], logits)
        found_alone = model.search(model.encode(alone["source"]), 3, 0.6, 4)
        assert_array_equal(found.ids[row], found_alone.ids[0])
        assert_close(found.scores[row], found_alone.scores[0])


def beam_one_is_greedy(make: Make) -> None:
    model = _model(make)
    tokenizer, source = model.target_tokenizer, model.source_ids(SOURCES)
    found = model.search(model.encode(source), 1, 1.0, model.max_length).ids[:, 0]
    logits = model({"source": source, "target": found}).numpy()
    logits[:, :, [tokenizer.pad_id, tokenizer.start_id]] = -np.inf
    for ids, best in zip(found.numpy(), logits.argmax(axis=-1), strict=True):
        # The last id is forced if nothing has ended by then.
        chosen = min(list(ids).index(tokenizer.end_id) + 1, model.max_length - 1)
        assert_array_equal(ids[:chosen], best[:chosen])


def a_wide_beam_is_exhaustive(make: Make) -> None:
    model, penalty = _model(make), 0.6
    words = ["<unk>", "a", "b"]
    targets = [" ".join(one) for n in range(4) for one in itertools.product(words, repeat=n)]
    batch = _batch(model, SOURCES[:1] * len(targets), targets)
    log_probs = tf.gather(tf.nn.log_softmax(model(batch)), batch["target"], batch_dims=2).numpy()
    real = batch["target"].numpy() != model.target_tokenizer.pad_id
    scores = (log_probs * real).sum(axis=1) / ((5 + real.sum(axis=1)) / 6) ** penalty
    found = model.search(model.encode(batch["source"][:1]), len(targets), penalty, 4)
    assert_close(found.scores[0], np.sort(scores)[::-1])
    best = model.target_tokenizer.decode(found.ids[0, :1]).numpy()[0].decode()
    assert_equal(best, targets[scores.argmax()])


def it_overfits_one_batch(make: Make) -> None:
    model = _model(make)
    model.compile(schedule={"learning_rate": 0.02})
    model.fit(model.batches(PAIRS).cache().repeat(200), verbose=0)
    assert_equal(model.translate(SOURCES), TARGETS)


def round_trips_keep_its_outputs(make: Make) -> None:
    model = _model(make)
    rebuilt = Translator.from_config(json.loads(json.dumps(model.get_config())))
    rebuilt.set_weights(model.get_weights())
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.keras"))
        loaded = keras.saving.load_model(Path(folder, "model.keras"))
    expected = model(_batch(model, SOURCES, TARGETS))
    for copy in (rebuilt, loaded):
        assert_close(copy(_batch(copy, SOURCES, TARGETS)), expected)


def the_encoder_works_in_a_functional_model(make: Make) -> None:
    keras.utils.set_random_seed(0)
    ids = keras.Input([None], dtype="int32")
    encoder = make()[0]
    states = encoder(keras.layers.Embedding(4, 10, mask_zero=True)(ids))
    model = keras.Model(ids, keras.layers.Dense(1)(keras.layers.GlobalAveragePooling1D()(states)))
    model.compile(keras.optimizers.Adam(0.003), "mse")
    x, y = np.array([[1, 2, 3, 0], [3, 1, 0, 0], [2, 2, 1, 3]]), np.array([1.0, -1.0, 0.5])
    before, first_weights = np.mean((model(x)[:, 0] - y) ** 2), encoder.get_weights()
    model.fit(np.tile(x, [40, 1]), np.tile(y, 40), batch_size=3, shuffle=False, verbose=0)
    assert_equal(np.mean((model(x)[:, 0] - y) ** 2) < before, True, "the loss did not fall")
    moved = map(lambda a, b: not np.array_equal(a, b), first_weights, encoder.get_weights())
    assert_equal(any(moved), True, "the encoder did not learn")
    assert_close(model(np.pad(x, [[0, 0], [0, 3]])), model(x))
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.keras"))
        assert_close(keras.saving.load_model(Path(folder, "model.keras"))(x), model(x))


# A module that is None in `sys.modules` cannot be imported.
_WITHOUT_THE_PROJECT = """
import json, sys
sys.modules.update(dict.fromkeys(["zoo", "training", "savedmodels", "zoo_cli", "keras_nlp"]))
import tensorflow as tf, tensorflow_text
for request in sys.stdin:
    folder, text, target = json.loads(request)
    model, text, target = tf.saved_model.load(folder), tf.constant(text), tf.constant(target)
    lines = [one.decode() for one in model.signatures["serving_default"](text=text)["text"].numpy()]
    scores = model.signatures["score"](text=text, target=target)["score"].numpy().tolist()
    print(json.dumps([lines, scores]), flush=True)
"""


@functools.cache
def _outsider() -> Any:
    """One process serves all checks, since importing TensorFlow takes longer than most of them."""
    command = [sys.executable, "-c", _WITHOUT_THE_PROJECT]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(process.communicate)
    return process


def the_savedmodel_stands_alone(make: Make) -> None:
    model = _model(make)
    with tempfile.TemporaryDirectory() as folder:
        model.export(Path(folder, "written"))
        moved = Path(folder, "written").rename(Path(folder, "moved"))
        print(json.dumps([str(moved), SOURCES, TARGETS]), file=_outsider().stdin, flush=True)
        if not (answer := _outsider().stdout.readline()):
            _outsider.cache_clear()
            raise AssertionError("the export failed without this project; see standard error")
    lines, scores = json.loads(answer)
    assert_equal(lines, model.translate(SOURCES))
    batch = _batch(model, SOURCES, TARGETS)
    losses = keras.losses.sparse_categorical_crossentropy(batch["target"], model(batch), True)
    assert_close(scores, -np.sum(losses.numpy() * (batch["target"].numpy() != 0), 1))


def split_cpu() -> None:
    """Make the processor two devices. TensorFlow allows that only before its first operation."""
    halves = [tf.config.LogicalDeviceConfiguration()] * 2
    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)


def two_replicas_give_the_weights_of_one(make: Make) -> None:
    devices = tf.config.list_logical_devices("GPU")[:2]
    devices = devices if len(devices) == 2 else tf.config.list_logical_devices("CPU")[:2]
    if len(devices) < 2:
        raise RuntimeError(
            "This check needs two devices. Call zoo.testing.split_cpu() before making any tensor."
        )
    trained, first_weights = [], _model(make).get_weights()
    # With the default reduction, two strategies in one process use the same collective keys.
    mirrored = tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
    for strategy in (tf.distribute.get_strategy(), mirrored):
        with strategy.scope():
            model = _model(make)
            model.set_weights(first_weights)
            for layer in nested_layers(model):
                if isinstance(layer, keras.layers.Dropout | GumbelNoise):
                    layer.rate = 0.0
            # Plain SGD shows a wrong scale, which Adam and Muon would hide.
            model.compile(keras.optimizers.SGD(0.05))
        # The replicas get unequal token counts, and in the last batch one gets nothing.
        model.fit(model.batches(PAIRS, tokens=18), epochs=2, verbose=0)
        trained.append(model.get_weights())
    for one, two in zip(*trained, strict=True):
        assert_close(two, one)


CHECKS: tuple[Callable[[Make], None], ...] = (
    steps_give_the_teacher_forced_logits,
    no_position_sees_its_future,
    padding_and_neighbours_change_nothing,
    beam_one_is_greedy,
    a_wide_beam_is_exhaustive,
    it_overfits_one_batch,
    round_trips_keep_its_outputs,
    the_encoder_works_in_a_functional_model,
    the_savedmodel_stands_alone,
    two_replicas_give_the_weights_of_one,
)


def check_contract(make: Make) -> None:
    """Run every check; the first that fails raises an `AssertionError`."""
    for check in CHECKS:
        check(make)
