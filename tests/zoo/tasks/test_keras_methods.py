"""Every task takes raw data in `fit`, logs its own metric, and answers in `predict`."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from sklearn import metrics

import zoo

pytestmark = pytest.mark.slow

TEXTS = ["a b", "b", "a a b c", "c a", "b c c", "a"]
TINY = dict(layers=1, width=8, heads=2, feed_forward=8, dropout=0)
slices = tf.data.Dataset.from_tensor_slices


@pytest.fixture(scope="module")
def words():
    return zoo.text.learn_words(TEXTS, 9, min_examples=1)


def scores(model, *data, **settings):
    return model.evaluate(*data, **settings, verbose=0, return_dict=True)


def test_a_regressor_with_pairs_and_features(words):
    frame = pd.DataFrame({"Price (€)": [1, 2, np.nan, 4, 5, 6.0], "first": TEXTS})
    frame = frame.assign(second=TEXTS[::-1], stars=[100, 200, 300, 400, 500, 600])
    features = zoo.data.learn_feature_columns(frame[["Price (€)"]])
    model = zoo.Regressor(zoo.TransformerEncoder(**TINY), words, True, features)
    model.compile()
    scores(model, frame)
    assert model.options.mean == 0  # Evaluating takes nothing from the data.
    model.fit(frame, validation_split=0.5, verbose=0)
    assert model.options.mean == 200

    values = model.predict(frame, verbose=0)
    assert_allclose(model(frame), values, rtol=1e-5)
    inputs = frame["first"], frame.second, frame["Price (€)"]
    rmse = metrics.root_mean_squared_error(frame.stars, values)
    assert scores(model, inputs, frame.stars)["rmse"] == pytest.approx(rmse, 1e-4)
    stream = slices((tuple(column.tolist() for column in inputs), frame.stars.tolist()))
    assert scores(model, stream)["rmse"] == pytest.approx(rmse, 1e-4)
    model.compile(loss="mae", run_eagerly=True)
    assert model.test_on_batch(frame)[0] == pytest.approx(np.abs(values - frame.stars).mean(), 1e-4)
    with pytest.raises(zoo.InputError, match="Use sample_weight"):
        model.fit(frame, class_weight={0: 1.0})
    with pytest.raises(zoo.InputError, match="Price"):
        model.predict(frame.rename(columns={"Price (€)": "weight"}))


def test_several_labels_as_lists_or_as_zeros_and_ones(words):
    model = zoo.MultiLabelClassifier(zoo.TransformerEncoder(**TINY), words, [*"abc"])
    lists = [sorted(set(text.split())) for text in TEXTS]
    marks = np.array([[label in own for label in "abc"] for own in lists], int)
    model.compile()
    model.fit(TEXTS, marks, epochs=3, verbose=0)
    probabilities = model.predict(TEXTS, verbose=0)
    model.set_thresholds(np.median(probabilities, 0))
    f1 = metrics.f1_score(marks, probabilities >= np.median(probabilities, 0), average="macro")
    ragged = slices((TEXTS, tf.ragged.constant(lists)))
    for data in ((TEXTS, lists), (TEXTS, marks.tolist()), (ragged,), (slices((TEXTS, marks)),)):
        assert scores(model, *data)["f1"] == pytest.approx(f1, abs=1e-5)


def test_a_tagger_weighs_sentences_and_tags_also_across_windows(words):
    sentences = ["a b " * 6, "c", "b c a"]
    tags = [sentence.upper() for sentence in sentences]
    model = zoo.Tagger(zoo.TransformerEncoder(**TINY), words, "ABC", max_length=8)
    model.dropout.rate = 0.0
    model.compile(keras.optimizers.SGD(0.0))
    found = model.predict(sentences, verbose=0)
    assert found.row_lengths().numpy().tolist() == [12, 1, 3]
    assert_allclose(model(sentences).values, found.values, atol=1e-6)
    truth = np.array(["ABC".index(tag) for tag in " ".join(tags).split()])
    losses = -np.log(found.values.numpy()[range(16), truth])

    weights = np.repeat([2, 0, 5], [12, 1, 3]) * np.array([3, 1, 1])[truth]
    settings = dict(sample_weight=[2, 0, 5], class_weight={"A": 3}, verbose=0)
    history = model.fit(sentences, tags, **settings).history
    assert history["loss"] == pytest.approx([(weights * losses).mean()], 1e-5)
    assert history["accuracy"] == pytest.approx([np.mean(found.values.numpy().argmax(1) == truth)])
    split = tuple(tf.strings.split(column) for column in (sentences, tags))
    for stream in (slices((sentences, tags)), slices((sentences, tags)).batch(2), slices(split)):
        assert scores(model, stream)["loss"] == pytest.approx(losses.mean(), 1e-5)


def test_a_translator_scores_and_learns_its_length_cap_from_a_stream(words, trained, pairs, caplog):
    frame = pd.DataFrame(pairs[:300:50], columns=["source", "target"])
    assert list(trained.predict(frame, verbose=0)) == trained.translate(frame) == [*frame.target]
    assert [text.decode() for text in trained(frame.source).numpy()] == [*frame.target]
    swapped = frame.assign(target=[*frame.target[::-1]])
    tokens = trained.target_tokenizer.encode([*frame.target]).row_lengths().numpy().sum() + 6
    found = scores(trained, swapped)
    assert sum(trained.score(swapped)) == pytest.approx(-found["loss"] * tokens, 1e-4)
    assert trained.score(frame.source, frame.target) == trained.score(pairs[:300:50])
    assert found["accuracy"] < scores(trained, frame)["accuracy"] == 1

    def new():
        sides = zoo.TransformerEncoder(**TINY), zoo.TransformerDecoder(**TINY)
        model = zoo.Translator(*sides, words, max_length=8)
        model.compile(metrics=["accuracy", "sparse_categorical_crossentropy"], label_smoothing=0)
        return model

    listed, streamed, sources = new(), new(), [*TEXTS, "a " * 9]
    listed.batches_to_score([("a", "a")], 9), listed.plan_batches(zip(TEXTS, TEXTS, strict=True), 9)
    history = streamed.fit(slices((sources, sources)).batch(3), verbose=0).history
    assert streamed.options.trained_on == listed.options.trained_on
    assert history["loss"] == pytest.approx(history["sparse_categorical_crossentropy"], 1e-4)
    assert [message[:15] for message in caplog.messages] == ["Left out 1 of 7"]
    with pytest.raises(zoo.InputError, match="not a tuple of strings"):
        streamed.fit(TEXTS)


def test_the_export_of_a_translator_gives_its_scores(trained, exported, pairs):
    sources, targets = map(list, zip(*pairs[:3], strict=True))
    loaded = tf.saved_model.load(str(exported))
    found = loaded.signatures["score"](text=tf.constant(sources), target=tf.constant(targets[::-1]))
    assert_allclose(trained.score(sources, targets[::-1]), found["score"], atol=1e-3)


def test_several_sources_come_from_a_frame_with_weights(words):
    frame = pd.DataFrame({"target": TEXTS, "Title": TEXTS[::-1]})
    frame["trace"] = [np.full([1 + number, 2], number, np.float32) for number in range(6)]
    sides = zoo.TransformerEncoder(**TINY), zoo.TransformerDecoder(**TINY)
    model = zoo.MultiSourceTranslator(*sides, words, {"Title": "text", "trace": "vectors"}, frame)
    model.compile()
    weights, tokens = np.arange(6), sum(len(text.split()) + 1 for text in TEXTS)
    found = scores(model, frame, sample_weight=weights, batch_size=4)
    assert found["loss"] == pytest.approx(-weights @ model.score(frame) / tokens, 1e-4)


def test_a_language_model_logs_its_perplexity_and_a_pretrainer_its_accuracy(words):
    model = zoo.LanguageModel(zoo.GPTDecoder(**TINY), words)
    model.compile()
    stopping = keras.callbacks.EarlyStopping("val_perplexity", min_delta=99, patience=1)
    settings = dict(epochs=5, validation_data=TEXTS, callbacks=[stopping], verbose=0)
    history = model.fit(slices(TEXTS), **settings).history
    assert_allclose(history["val_perplexity"], np.exp(history["val_loss"][:2]), rtol=1e-4)
    with pytest.raises(zoo.InputError, match="takes no sample_weight"):
        model.fit(TEXTS, sample_weight=[1] * 6)
    with pytest.raises(zoo.InputError, match="Leave out y"):
        model.fit(TEXTS, TEXTS)

    pretrainer = zoo.Pretrainer(zoo.BertEncoder(**TINY), words, objective="roberta")
    pretrainer.compile(run_eagerly=True)
    assert pretrainer.train_on_batch(TEXTS, return_dict=True).keys() == {"loss", "accuracy"}
    found = pretrainer.predict(["a <mask>"], verbose=0)
    assert found["tokens"][0, 0] == pretrainer.fill_mask(["a <mask>"])[0][0][0]


def test_a_forecaster_validates_on_its_last_steps():
    past = pd.DataFrame({"load": np.r_[np.arange(15.0), 14 + 3 * np.arange(1, 6)]})
    sides = zoo.TransformerEncoder(**TINY), zoo.TransformerDecoder(**TINY)
    model = zoo.Forecaster(*sides, past, history=4, horizon=1)
    model.compile(keras.optimizers.SGD(0.0))  # A new model repeats the last value.
    history = model.fit(past, validation_split=0.25, batch_size=4, verbose=0).history
    assert (history["mae"], history["val_mae"]) == ([1], [3])
    assert_allclose(model.predict(past, verbose=0), [[[29]]])
    assert_allclose(model.predict(past.to_numpy().reshape(5, 4, 1), verbose=0)[:2, 0, 0], [3, 7])
    with pytest.raises(zoo.InputError, match=r"\[examples, 4, 1\]"):
        model.predict(model.batches(past))


def test_a_gan_learns_from_a_stream_and_takes_no_metrics():
    model = zoo.ImageGenerator((8, 8, 1), width=8)
    with pytest.raises(zoo.InputError, match="a loss of its own"):
        model.compile(metrics=["accuracy"])
    model.compile(run_eagerly=True)
    history = model.fit(slices(np.zeros([4, 8, 8, 1], np.uint8)), batch_size=2, verbose=0).history
    assert history.keys() == {"loss", "discriminator_loss"}
    assert int(model.optimizer.iterations.numpy()) == 2
    assert np.array_equal(model.predict(range(3), verbose=0), model.generate(range(3)))
