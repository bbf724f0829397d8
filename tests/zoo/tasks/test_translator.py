import re
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
import zoo.testing
from zoo.precision import computing_in

SMALL = dict(layers=1, width=16, heads=2, feed_forward=16, dropout=0)


def small(tokenizer, **options):
    sides = zoo.TransformerEncoder(**SMALL), zoo.TransformerDecoder(**SMALL)
    return zoo.Translator(*sides, tokenizer, **options)


def python_examples(page):
    text = (Path(__file__).parents[3] / page).read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


@pytest.mark.slow
def test_the_manuals_example_runs_as_written(pairs, write_pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pairs(tmp_path, "train", pairs)
    names = {}
    (example,) = (one for one in python_examples("docs/guides/python.md") if "en-de" in one)
    exec(example, names)
    model, loaded = names["model"], keras.saving.load_model("en-de.keras")

    first, second = model.history.history["loss"]
    assert second < first
    assert int(loaded.optimizer.iterations) == 2 * len(model.batches(pairs))
    assert loaded.schedule == model.schedule
    for one, other in zip(loaded.optimizer.variables, model.optimizer.variables, strict=True):
        assert_allclose(one, other)
    assert loaded.tokenizer.vocabulary == model.tokenizer.vocabulary
    exported = tf.saved_model.load("en-de")
    found = exported.signatures["serving_default"](text=tf.constant(["A dog runs."]))
    assert [found["text"].numpy()[0].decode()] == model.translate(["A dog runs."])


@pytest.mark.slow
def test_the_manuals_own_attention_kind_keeps_the_contract(monkeypatch):
    """The quick checks. Another test trains and exports it from a recipe."""
    monkeypatch.setattr("zoo.testing.contract.CHECKS", zoo.testing.CHECKS[:5])
    (example,) = (
        one for one in python_examples("docs/guides/extending.md") if "register_attention" in one
    )
    exec(example, {"__name__": "plugin"})
    first = zoo.registry.ATTENTION["cosine"]
    exec(example, {"__name__": "__main__"})  # It registers again, and runs the checks.
    assert zoo.registry.ATTENTION.pop("cosine") is not first


@pytest.mark.slow
def test_it_translates_in_order_and_blank_text_stays_blank(trained):
    texts = ["two five one four", "", "three one one", " \u00a0"]
    assert trained.translate(texts) == ["zwei fünf eins vier", "", "drei eins eins", ""]
    assert trained.translate([]) == []
    with pytest.raises(zoo.InputError, match="list of texts"):
        trained.translate("one two")


def test_a_long_text_is_cut_with_a_warning(trained, caplog):
    assert trained.translate(["one", "two " * 500])[1] == trained.translate(["two " * 39])[0]
    assert caplog.messages == ["Text 2 is longer than 40 tokens, and was cut."]


def test_attention_has_tokens_and_draws_itself(trained):
    maps = trained.attention(["one two three", "<b>"])
    cross = maps[0]["cross"]
    assert cross.keys == ["▁one", "▁two", "▁three", "</s>"]
    assert cross.queries == ["▁eins", "▁zwei", "▁drei", "</s>"]
    assert cross.weights.shape == (1, 2, 4, 4)
    assert_allclose(cross.weights.sum(axis=-1), 1, atol=1e-5)
    assert not np.triu(maps[0]["decoder"].weights, 1).any()
    assert "&lt;/s&gt;" in maps._repr_html_()


@pytest.mark.slow
def test_the_default_schedule_spans_the_fit_and_a_given_optimizer_keeps_its_rate(pairs):
    model, rates = small(zoo.text.learn_words(pairs)), []
    record = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: rates.append(float(model.optimizer.learning_rate))
    )
    batches = model.batches(pairs, tokens=200)
    model.compile()
    model.fit(batches, epochs=2, callbacks=[record], verbose=0)
    assert len(rates) == 2 * len(batches)
    assert max(rates) == pytest.approx(zoo.Schedule().learning_rate)
    assert max(rates[0], rates[-1]) < 0.1 * max(rates)

    rates.clear()
    model.compile("adam")
    history = model.fit(batches, validation_data=batches, callbacks=[record], verbose=0)
    assert rates == pytest.approx([0.001] * len(batches))
    logits = [(batch["target"].numpy(), model(batch)) for batch in batches]
    losses = [keras.losses.sparse_categorical_crossentropy(y, x, True)[y != 0] for y, x in logits]
    assert history.history["val_loss"] == pytest.approx([np.concatenate(losses).mean()], rel=1e-4)


@pytest.mark.slow
def test_clipped_muon_on_two_replicas_is_that_of_one_and_exports(pairs, tmp_path):
    tokenizer, models = zoo.text.learn_bpe(pairs, 300), []
    for strategy in (
        tf.distribute.get_strategy(),
        tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]),
    ):
        with strategy.scope():
            keras.utils.set_random_seed(0)
            model = small(tokenizer, max_length=20)
            model.compile()
            model.fit(model.batches(pairs), verbose=0)
            models.append(model)
    with strategy.scope():
        model.save(tmp_path / "model.keras")
        model.export(tmp_path / "exported")
        translated = model.translate(["one two"])
    exported = tf.saved_model.load(tmp_path / "exported")
    found = exported.signatures["serving_default"](text=tf.constant(["one two"]))["text"]
    assert [found.numpy()[0].decode()] == translated
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    batch = next(iter(loaded.batches(pairs)))
    assert_allclose(loaded(batch), models[0](batch), atol=2e-3)
    assert model.history.history["loss"] == pytest.approx(models[0].history.history["loss"], 1e-4)


@pytest.mark.slow
def test_tables_are_shared_only_where_they_can_be(pairs, tmp_path):
    source, target = zoo.text.learn_words(s for s, _ in pairs), zoo.text.learn_characters(pairs)
    tied = small(source).count_params()
    assert small(source, tie_embeddings=False).count_params() == tied + 2 * source.size * 16
    small(source, target_tokenizer=target).save(tmp_path / "two.keras")
    loaded = keras.saving.load_model(tmp_path / "two.keras")
    assert loaded.count_params() == tied + target.size * 16
    assert loaded.target_tokenizer.vocabulary == target.vocabulary


def test_learned_positions_bound_the_length(pairs):
    sides = (
        zoo.RNNEncoder(width=8),
        zoo.TransformerDecoder(**SMALL, positions="learned", max_positions=6),
    )
    assert zoo.Translator(*sides, zoo.text.learn_words(pairs)).max_length == 6


@pytest.mark.slow
@pytest.mark.parametrize("mix", [0, 1])
def test_bfloat16_trains_and_exports_as_float32(pairs, tmp_path, mix):
    keras.utils.set_random_seed(0)
    with computing_in("bfloat16"):
        encoder = zoo.RNNEncoder(width=16) if mix else zoo.TransformerEncoder(**SMALL)
        decoder = zoo.TransformerDecoder(**SMALL) if mix else zoo.RNNDecoder(width=16, layers=2)
        model = zoo.Translator(encoder, decoder, zoo.text.learn_words(pairs), max_length=8)
    assert model.encode(tf.constant([[4, 3]])).states.dtype == tf.bfloat16
    model.compile()
    losses = model.fit(model.batches(pairs, 400), epochs=3, verbose=0).history["loss"]
    assert losses[2] < 0.9 * losses[0]
    assert len(model.translate(["one two"])) == 1
    if mix:
        model.export(tmp_path / "exported")
        graph = tf.saved_model.load(tmp_path / "exported").signatures["score"].graph
        assert "DT_BFLOAT16" not in str(graph.as_graph_def())
