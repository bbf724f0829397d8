"""The loss and the metrics that `compile` is given, and the metrics of the tasks' own."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from zoo.engine.outcomes import Outcome, OutputForm, Reader, reader_for
from zoo.private_apis import MetricGroup, with_direction
from zoo_io.errors import InputError

MEANS = ("sum_over_batch_size", "mean")  # the reductions of a loss that replicas can add up
ACCURACIES = {
    "softmax": keras.metrics.SparseCategoricalAccuracy,
    "sigmoid": keras.metrics.BinaryAccuracy,
    "linear": keras.metrics.BinaryAccuracy,  # It is refused, with the reason.
}


class Perplexity(keras.metrics.Mean):
    """exp(-mean(log p)), given the log-probability of each right token as `y_pred`."""

    def __init__(self) -> None:
        super().__init__(name="perplexity")
        with_direction(self, is_higher_better=False)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        super().update_state(y_pred, sample_weight)

    def result(self) -> tf.Tensor:
        return tf.exp(-super().result())


class MeanError(keras.metrics.Mean):
    """The mean absolute error, given the errors as `y_pred`: float32 would round large values."""

    def __init__(self) -> None:
        super().__init__(name="mae")
        with_direction(self, is_higher_better=False)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        super().update_state(tf.abs(y_pred), sample_weight)


def given_loss(identifier: Any, form: OutputForm) -> Callable[[Outcome], tf.Tensor]:
    """Return a function from an outcome to the loss of each of its items."""
    if isinstance(identifier, list | tuple) and len(identifier) == 1:
        identifier = identifier[0]
    with _trying(identifier, form):
        loss = keras.losses.get(identifier)
    is_mean = getattr(loss, "reduction", "mean") in MEANS
    if not is_mean or getattr(loss, "ignore_class", None) is not None:
        raise InputError(
            "a loss is the mean over all items here. Leave out its reduction and ignore_class, "
            "and use loss_weights, sample_weight or class_weight."
        )
    read = reader_for(loss, form)
    unreduced = loss.call if isinstance(loss, keras.Loss) else loss

    def losses(outcome: Outcome) -> tf.Tensor:
        truth, predicted = read(outcome)
        found = tf.cast(unreduced(tf.cast(truth, tf.float32), predicted), tf.float32)
        if found.shape.rank == 0:  # A user's function may take the mean itself.
            return tf.fill(tf.shape(truth)[:1], found)
        return tf.reduce_mean(found, list(range(1, found.shape.rank)))

    with _trying(identifier, form):
        losses(form.blank())
    return losses


class Measure(NamedTuple):
    metric: keras.Metric
    read: Reader
    is_weighted: bool = False


class Metrics:
    """Make it in the strategy's scope. Each replica counts its rows, and reading adds them up."""

    def __init__(
        self, form: OutputForm, own: Sequence[keras.Metric], plain: Any, weighted: Any
    ) -> None:
        self._measures = [Measure(metric, Outcome.for_own_metric) for metric in own]
        for identifiers, is_weighted in ((plain, False), (weighted, True)):
            for identifier in keras.tree.flatten(identifiers or []):
                self._add(identifier, form, is_weighted)
        for metric, read, _ in self._measures:
            with _trying(metric.name, form), keras.StatelessScope():  # Some make variables now.
                metric.update_state(*read(form.blank()))
        self.group = MetricGroup([measure.metric for measure in self._measures])

    def _add(self, identifier: Any, form: OutputForm, is_weighted: bool) -> None:
        with _trying(identifier, form):
            is_accuracy = isinstance(identifier, str) and identifier.lower() in ("accuracy", "acc")
            metric = ACCURACIES[form.activation]() if is_accuracy else keras.metrics.get(identifier)
        read = reader_for(metric, form)
        if not isinstance(metric, keras.Metric):
            metric = keras.metrics.MeanMetricWrapper(metric, name=getattr(metric, "__name__", None))
        if isinstance(identifier, str):
            metric.name = identifier
        taken = {measure.metric.name for measure in self._measures}
        if is_weighted and metric.name in taken:
            metric.name = f"weighted_{metric.name}"
        if metric.name in taken:
            raise InputError(f"two metrics are named {metric.name}. Give each its own name.")
        strategy = tf.distribute.get_strategy()
        is_shared = map(strategy.extended.variable_created_in_scope, _tf_variables(metric))
        if tf.distribute.has_strategy() and not all(is_shared):
            raise InputError(f"make the metric {metric.name} within `with strategy.scope():`.")
        self._measures.append(Measure(metric, read, is_weighted))

    def update(self, outcome: Outcome, weights: tf.Tensor | None) -> None:
        for metric, read, is_weighted in self._measures:
            metric.update_state(*read(outcome), sample_weight=weights if is_weighted else None)


def _tf_variables(metric: keras.Metric) -> list[tf.Variable]:
    return [variable.value for variable in metric.variables]


@contextlib.contextmanager
def _trying(identifier: Any, form: OutputForm) -> Iterator[None]:
    """Say what a loss or metric is given, if it fails on that."""
    try:
        yield
    except (ValueError, TypeError, tf.errors.InvalidArgumentError) as error:
        blank = form.blank()
        shapes = ((None, *tensor.shape[1:]) for tensor in (blank.truth, blank.predictions))
        raise InputError(
            "{} does not suit this model, whose y_true has the shape {} and y_pred {}: {}".format(
                getattr(identifier, "name", identifier), *shapes, error
            )
        ) from error
