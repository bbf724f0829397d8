"""The example of a user's own task in `docs/python.md`."""

import re
from pathlib import Path

import keras
import pytest
import tensorflow as tf

import zoo
from zoo.tasks.registry import TASK_CLASSES

PAGE = Path(__file__).parents[3] / "docs/python.md"
REVIEWS = [("awful", 1), ("poor film", 2), ("a film", 3), ("good film", 4), ("great", 5)]


@pytest.fixture
def rater_class():
    (code,) = re.findall(r"## Your own task.*?```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    exec(code, {"__name__": "rating"})
    yield TASK_CLASSES["rate"]
    del TASK_CLASSES["rate"]


@pytest.mark.slow
def test_it_learns_and_is_saved_and_exported(rater_class, tmp_path):
    keras.utils.set_random_seed(0)
    texts, stars = map(list, zip(*REVIEWS, strict=True))
    encoder = zoo.TransformerEncoder(layers=1, width=16, heads=2, feed_forward=16, dropout=0)
    model = rater_class(encoder, zoo.text.learn_words(texts, min_examples=1))
    model.compile(schedule={"learning_rate": 0.02})
    model.fit(model.batches(REVIEWS).cache().repeat(150), verbose=0)
    assert [row["stars"] for row in model.served(texts)] == stars

    model.save(tmp_path / "model.keras")
    keras.saving.load_model(tmp_path / "model.keras").export(tmp_path / "export")
    serve = tf.saved_model.load(tmp_path / "export").signatures["serving_default"]
    assert serve(text=tf.constant(texts))["stars"].numpy().tolist() == stars
