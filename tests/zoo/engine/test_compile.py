"""Each argument of `compile` does what it does in Keras, or is refused with the remedy."""

import contextlib
import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo.precision import computing_in

IN_ORDER = dict(batch_size=7, shuffle=False, verbose=0)
WEIGHTS = np.linspace(0, 2, 20)


@pytest.mark.parametrize(
    "method",
    ["compile", "fit", "evaluate", "predict", "train_on_batch", "test_on_batch", "export"],
)
def test_a_task_takes_the_arguments_of_keras_in_their_order(method):
    stock, own = (
        [name for name in inspect.signature(getattr(kind, method)).parameters if name != "kwargs"]
        for kind in (keras.Model, zoo.Task)
    )
    assert own[: len(stock)] == stock


class Penalised(zoo.TransformerEncoder):
    def encode(self, vectors, mask, training=False):
        encoded = super().encode(vectors, mask, training)
        self.add_loss(0.1 * tf.reduce_mean(tf.square(encoded.summary)))
        return encoded


@pytest.mark.slow
@pytest.mark.parametrize("replicas, passes", [(1, 1), (2, 1), (2, 2)])
def test_twenty_steps_with_regularisers_and_weights_equal_those_of_a_stock_model(
    replicas, passes, new_classifier, new_encoder, stock_twin, colours, as_stock, two_replicas
):
    with two_replicas.scope() if replicas == 2 else contextlib.nullcontext():
        model = new_classifier(new_encoder(Penalised))
        model.head.kernel.regularizer = keras.regularizers.L2(0.05)
        model.compile(keras.optimizers.SGD(0.1), accumulation_steps=passes)
    twin = stock_twin(model, new_encoder(Penalised), kernel_regularizer=keras.regularizers.L2(0.05))
    twin.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy", metrics=["accuracy"])
    before = model.get_weights()

    # The last batch has one row, so a replica is left without any.
    settings = dict(sample_weight=WEIGHTS, epochs=10, batch_size=19, shuffle=False, verbose=0)
    found, wanted = model.fit(*colours, **settings), twin.fit(*as_stock, **settings)

    assert int(model.optimizer.iterations.numpy()) == 20
    assert np.abs(model.get_weights()[-2] - before[-2]).max() > 0.1
    for own, stock in zip(model.get_weights(), twin.get_weights(), strict=True):
        assert_allclose(own, stock, atol=1e-5)
    assert found.history.keys() == wanted.history.keys() == {"loss", "accuracy"}
    for name, values in wanted.history.items():
        assert_allclose(found.history[name], values, atol=1e-5)


@pytest.mark.slow
def test_a_loss_its_weight_and_metrics_give_the_logs_of_a_stock_model(
    new_classifier, stock_twin, colours, as_stock, weights_of, tmp_path
):
    def settings():
        return dict(
            optimizer=keras.optimizers.SGD(0.1),
            loss=keras.losses.CategoricalFocalCrossentropy(),
            loss_weights=3.0,
            metrics=[
                keras.metrics.F1Score("macro"),
                keras.metrics.Recall(class_id=1, name="recall"),
                "accuracy",
            ],
            weighted_metrics=["accuracy"],
        )

    model = new_classifier()
    twin = stock_twin(model)
    model.compile(**settings())
    twin.compile(**settings())
    one_hot = as_stock[0], np.eye(3)[as_stock[1]]
    model.fit(*colours, **IN_ORDER)
    twin.fit(*one_hot, **IN_ORDER)
    assert_allclose(weights_of(model), weights_of(twin), atol=1e-5)

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    wanted = twin.evaluate(*one_hot, sample_weight=WEIGHTS, verbose=0, return_dict=True)
    found = loaded.evaluate(*colours, sample_weight=WEIGHTS, verbose=0)
    assert loaded.metrics_names == ["loss", "f1_score", "recall", "accuracy", "weighted_accuracy"]
    assert_allclose(found, [wanted[name] for name in loaded.metrics_names], atol=1e-5)


def test_a_loss_of_logits_gets_logits_and_a_users_own_gets_places_and_probabilities(
    new_classifier, colours, as_stock
):
    def own(y_true, y_pred):
        return -tf.math.log(tf.gather(y_pred, tf.cast(y_true, tf.int32), batch_dims=1))

    model = new_classifier()
    wanted = -np.log(model(colours[0]).numpy()[range(20), as_stock[1]]).mean()
    for loss in (own, keras.losses.SparseCategoricalCrossentropy(from_logits=True)):
        model.compile(loss=loss, metrics=[own], run_eagerly=True)
        assert model.test_on_batch(*colours) == pytest.approx([wanted, wanted], abs=1e-5)
    model.compile(metrics=[], run_eagerly=True)
    assert model.test_on_batch(*colours) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    "settings, remedy",
    [
        (dict(jit_compile=True), r"export\(folder, xla=True\)"),
        (dict(loss="binary_crossentropy"), "sparse categorical"),
        (dict(loss="no_such_loss"), "no_such_loss"),
        (dict(loss="sparse_categorical_crossentropy", label_smoothing=0.1), "in your loss"),
        (dict(loss=keras.losses.SparseCategoricalCrossentropy(reduction="sum")), "loss_weights"),
        (dict(loss_weights=[1.0, 2.0]), "one number"),
        (dict(metrics=[keras.metrics.AUC()]), "multi_label=True"),
        (dict(metrics=["precision"]), "class_id"),
        (dict(metrics=[keras.metrics.Accuracy()]), r'\["accuracy"\]'),
        (dict(metrics=["accuracy", "accuracy"]), "its own name"),
        (dict(metrics=[lambda true, found: tf.matmul(true, found)]), r"y_pred \(None, 3\)"),
        (
            dict(
                optimizer=keras.optimizers.SGD(keras.optimizers.schedules.CosineDecay(0.1, 9)),
                schedule={},
            ),
            "Leave out `schedule`",
        ),
    ],
)
def test_what_a_task_cannot_do_is_refused(settings, remedy, new_classifier, colours):
    model = new_classifier()
    with pytest.raises(zoo.InputError, match=remedy):
        model.compile(**settings)
    with pytest.raises(zoo.InputError, match=r"model.compile\(\) first"):
        model.fit(*colours)


def test_a_hook_that_would_not_be_called_is_refused(new_encoder, words):
    class Own(zoo.Classifier):
        def compute_loss(self, *args, **kwargs):
            return 0.0

    with pytest.raises(zoo.InputError, match="Override `batch_loss`"):
        Own(new_encoder(), words, "ab").compile()


def test_a_metric_from_outside_the_scope_is_refused(new_classifier, two_replicas):
    outside = keras.metrics.SparseCategoricalAccuracy()
    with two_replicas.scope(), pytest.raises(zoo.InputError, match=r"strategy.scope\(\)"):
        new_classifier().compile(metrics=[outside])


@pytest.mark.slow
def test_run_eagerly_and_steps_per_execution_change_how_but_not_what_is_learnt(
    new_classifier, colours, weights_of
):
    found, calls, eager = [], [], []
    for settings in ({}, {"run_eagerly": True}, {"steps_per_execution": 2}):
        model = new_classifier()
        model.head.kernel.regularizer = lambda _: (
            eager.append(tf.executing_eagerly()) or tf.zeros([])
        )
        model.compile("sgd", **settings)
        counter = keras.callbacks.LambdaCallback(on_train_batch_end=lambda n, logs: calls.append(n))
        model.fit(*colours, batch_size=5, shuffle=False, callbacks=[counter], verbose=0)
        found.append(weights_of(model))
    assert_allclose(found[1:], [found[0]] * 2, atol=1e-6)
    assert calls == [0, 1, 2, 3, 0, 1, 2, 3, 1, 3]
    assert eager.count(True) == 4


@pytest.mark.slow
@pytest.mark.parametrize("replicas", [1, 2])
def test_loss_scaling_leaves_the_updates_as_they_are(
    replicas, new_classifier, colours, weights_of, two_replicas
):
    def trained(optimizer, scope=contextlib.nullcontext):
        with scope():
            model = new_classifier()
            model.compile(optimizer())
        model.fit(*colours, **IN_ORDER)
        return weights_of(model)

    wanted = trained(lambda: keras.optimizers.SGD(0.1, clipnorm=0.5))
    for scaled in (
        lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.1, clipnorm=0.5)),
        lambda: keras.optimizers.SGD(0.1, clipnorm=0.5, loss_scale_factor=128),
    ):
        scope = two_replicas.scope if replicas == 2 else contextlib.nullcontext
        assert_allclose(trained(scaled, scope), wanted, atol=1e-5)


@pytest.mark.slow
def test_float16_gets_loss_scaling_and_learns(new_classifier, colours, tmp_path):
    with computing_in("float32"):  # It puts the global policy back.
        keras.config.set_dtype_policy("mixed_float16")
        model = new_classifier()
    model.compile(auto_scale_loss=False)
    assert not isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer)
    model.compile(schedule={"learning_rate": 0.03})
    assert isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer)
    history = model.fit(*colours, epochs=15, batch_size=5, verbose=0).history
    assert history["loss"][-1] < history["loss"][0] / 2
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert float(loaded.optimizer.dynamic_scale) == float(model.optimizer.dynamic_scale)
    assert loaded.schedule == model.schedule


@pytest.mark.slow
@pytest.mark.parametrize("when", ["before the task", "before compile", "after compile"])
def test_a_frozen_encoder_keeps_its_embeddings_too(
    when, new_classifier, new_encoder, colours, tmp_path
):
    model = new_classifier(new_encoder(trainable=when != "before the task"))
    if when == "before compile":
        model.encoder.trainable = False
    model.compile()
    if when == "after compile":
        model.encoder.trainable = False
    before = model.get_weights()
    model.fit(*colours, **IN_ORDER)
    moved = [not np.array_equal(*pair) for pair in zip(before, model.get_weights(), strict=True)]
    assert moved == [False] * (len(before) - 2) + [True, True]

    model.save(tmp_path / "model.keras")
    assert (
        len(keras.saving.load_model(tmp_path / "model.keras", compile=False).trainable_weights) == 2
    )
    model.encoder.trainable = True
    assert len(model.trainable_weights) == len(before)
    if when != "after compile":
        with pytest.raises(zoo.InputError, match="unfrozen since compile"):
            model.fit(*colours)


def test_a_frozen_decoder_keeps_its_embeddings(new_encoder, words):
    decoder = zoo.RNNDecoder(width=4)
    model = zoo.Translator(new_encoder(), decoder, words)
    decoder.trainable = False
    trainable = [*model.encoder.weights, *model.source_embedder.weights]
    assert set(map(id, model.trainable_weights)) == set(map(id, trainable))


def test_thawing_an_encoder_whose_features_are_frozen_is_refused(new_classifier, colours):
    model = new_classifier(features="last")
    model.encoder.trainable = True
    model.compile()
    with pytest.raises(zoo.InputError, match="without `features`"):
        model.fit(*colours)


@pytest.mark.slow
def test_a_loss_from_within_a_loop_is_refused(words, colours):
    model = zoo.Translator(zoo.RNNEncoder(width=4), zoo.RNNDecoder(width=4), words)
    for layer in model.decoder._flatten_layers(include_self=False):
        layer.activity_regularizer = keras.regularizers.L2()
    model.compile()
    with pytest.raises(zoo.InputError, match="within an RNN's loop"):
        model.fit(*colours, verbose=0)
