"""What `compile` sets up, and the loss of a step: with weights, regularisers and metrics."""

import numbers
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from zoo.data.epochs import SAMPLE_WEIGHT
from zoo.engine.measures import Metrics, given_loss
from zoo.engine.objective import Loss, unwrapped
from zoo.engine.replicas import expect_summed_gradients, making_mirrored_metrics
from zoo.layers.embedder import TokenEmbedder
from zoo.optimizers.fused_adam import FusedAdam
from zoo.optimizers.muon import Muon
from zoo.private_apis import as_one_call, was_made_under_a_strategy
from zoo_io.errors import InputError

if TYPE_CHECKING:
    from zoo.engine.task import Task

CLASS_WEIGHT = "class_weight"  # a batch's field [row, label], in which all rows are alike
UNUSED_HOOKS = ("compute_loss", "compute_metrics", "predict_step")


def check_settings(model: "Task", jit_compile: Any, accumulation_steps: Any) -> None:
    """Refuse what Keras offers and a task's step would ignore."""
    if not isinstance(accumulation_steps, int) or accumulation_steps < 1:
        raise InputError(f"accumulation_steps is a count from 1, not {accumulation_steps!r}.")
    if jit_compile not in ("auto", False):
        raise InputError(
            "jit_compile would compile anew for every batch's length. Leave it out. For XLA in a "
            "SavedModel, use export(folder, xla=True)."
        )
    for hook in UNUSED_HOOKS:
        if getattr(type(model), hook) is not getattr(keras.Model, hook):
            raise InputError(
                f"a task never calls `{hook}`. Override `batch_loss` or `serve`, or give compile a "
                "loss or metrics."
            )


class Compilation:
    """A compiled model's loss and metrics. Keras does not see them, and so saves none of them.

    `arguments` are compile's `loss`, `loss_weights`, `metrics` and `weighted_metrics`.
    """

    def __init__(self, model: "Task", arguments: Mapping[str, Any]) -> None:
        self._model, self.arguments = model, dict(arguments)
        form, loss = model.output_form(), arguments["loss"]
        chosen = arguments["metrics"], arguments["weighted_metrics"]
        if form is None and (loss is not None or any(chosen)):
            raise InputError(
                f"a {type(model).__name__} has a loss of its own, and no answers to compare. "
                "Leave out loss and metrics."
            )
        self.given_loss = given_loss(loss, form) if form and loss is not None else None
        self._loss_weight = _as_number(arguments["loss_weights"])
        objectives = model.objectives()
        with making_mirrored_metrics(model.distribute_strategy):
            self._means = {name: keras.metrics.Mean(name) for name, *_ in objectives}
            self._prepare_optimizers()
        with model.distribute_strategy.scope():
            own = model.own_metrics() if chosen == (None, None) else []
            self._metrics = Metrics(form, own, *chosen) if form and (own or any(chosen)) else None
        self.metrics = [
            *self._means.values(),
            *([self._metrics.group] if self._metrics else []),
            *(metric for layer in model.layers for metric in layer.metrics),
        ]
        self.optimizers = [(objective.optimizer, objective.rate) for objective in objectives]
        self._optimized = {id(weight) for weight in model.trainable_weights}
        self._traced_for: dict[str, Any] = {}

    def _prepare_optimizers(self) -> None:
        model = self._model
        for objective in model.objectives():
            if not objective.optimizer.built:
                objective.optimizer.build(objective.variables)
            expect_summed_gradients(unwrapped(objective.optimizer), model)
        optimizer = unwrapped(model.optimizer)
        if isinstance(optimizer, FusedAdam) and model.fine_tuning_rate:
            optimizer.hasten(model.fresh_weights())
            _update_tables_by_rows(model)
        elif isinstance(optimizer, Muon):
            optimizer.hasten(model.feature_weights())

    def refresh(self, function: str) -> None:
        """Drop `train_function` or `test_function`, if the model has changed since its trace."""
        model = self._model
        trainable = {id(weight) for weight in model.trainable_weights}
        if function == "train_function":
            model.check_trainable()
            if not trainable <= self._optimized:
                raise InputError("layers have been unfrozen since compile(). Call it again.")
        state = trainable, model.graph_version
        if self._traced_for.get(function, state) != state:
            setattr(model, function, None)
        self._traced_for[function] = state

    def whole_loss(self, own: Callable[[Any, bool], Loss], batch: Any, training: bool) -> Loss:
        """Return a task's `own` loss with the batch's weights and the layers' losses.

        A layer's loss counts once for each item. So it counts once in the mean, however the batch
        is divided among replicas and passes.
        """
        with as_one_call(self._model, training):
            loss = own(batch, training)
            penalties = [_as_scalar(penalty) for penalty in self._model.losses]
        weights, total = _item_weights(batch, loss), loss.total
        if weights is not None:
            total = tf.reduce_sum(tf.transpose(loss.each) * weights)
        if self._metrics and loss.outcome:
            self._metrics.update(loss.outcome, weights)
        if self._loss_weight is not None:
            total *= self._loss_weight
        if penalties:  # A replica may have no rows, and the mean of those is NaN.
            total += tf.math.multiply_no_nan(tf.add_n(penalties), loss.items)
        return Loss(total, loss.items)

    def record(self, name: str, loss: Loss) -> None:
        """Add a step's loss to the epoch's. Every replica adds that of all, so they stay equal."""
        self._means[name].update_state(loss.mean, loss.items)


def _as_number(loss_weights: Any) -> float | None:
    given = keras.tree.flatten(loss_weights)
    if len(given) != 1 or not isinstance(given[0], numbers.Real | None):
        raise InputError("this model has one output, so loss_weights is one number.")
    return None if given[0] is None else float(given[0])


def _as_scalar(penalty: tf.Tensor) -> tf.Tensor:
    is_elsewhere = tf.is_symbolic_tensor(penalty) and (
        penalty.graph is not tf.compat.v1.get_default_graph()
    )
    if is_elsewhere:
        raise InputError(
            "a layer calls add_loss, or has an activity_regularizer, within an RNN's loop, from "
            "which no loss gets out. Put it on a layer that is called once, or on a weight."
        )
    return tf.reduce_sum(tf.cast(penalty, tf.float32))


def _item_weights(batch: Any, loss: Loss) -> tf.Tensor | None:
    """Return the weight of each of the loss's items, if the batch has any weights."""
    given = batch.keys() & {SAMPLE_WEIGHT, CLASS_WEIGHT} if isinstance(batch, Mapping) else ()
    if not given:
        return None
    if loss.each is None:
        raise InputError("weights need a loss for each example. Return zoo.Loss.of(losses).")
    rows = tf.range(tf.shape(loss.each)[0]) if loss.rows is None else loss.rows
    weights = tf.gather(batch[SAMPLE_WEIGHT], rows) if SAMPLE_WEIGHT in given else 1.0
    if CLASS_WEIGHT in given and loss.outcome:
        weights *= tf.gather(tf.gather(batch[CLASS_WEIGHT], rows), loss.outcome.truth, batch_dims=1)
    return weights


def _update_tables_by_rows(model: "Task") -> None:
    """A step touches few rows of a pretrained table, unless it also makes the logits."""
    optimizer = model.optimizer
    if not (isinstance(optimizer, FusedAdam) and optimizer.can_update_rows):
        return
    if was_made_under_a_strategy(model) or model.accumulation_steps > 1:
        return
    embedders = [
        layer
        for layer in model.layers
        if isinstance(layer, TokenEmbedder) and layer.table.trainable and not layer.makes_logits
    ]
    optimizer.update_by_rows(embedder.table for embedder in embedders)
    for embedder in embedders:
        embedder.reads_in_place = True
