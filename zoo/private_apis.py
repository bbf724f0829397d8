"""Every use of a private API of Keras or TensorFlow. Read this module first after an upgrade."""

import contextlib
import functools
import hashlib
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import keras
import tensorflow as tf
from keras.src.backend.common import global_state
from keras.src.layers.layer import CallContext
from keras.src.trainers.compile_utils import MetricsList
from tensorflow.compiler.tf2xla.python import xla

ModelClass = TypeVar("ModelClass", bound=type[keras.Model])


def nested_layers(layer: keras.Layer) -> list[keras.Layer]:
    """Return the layer and all the layers within it, each once."""
    return layer._flatten_layers()


def named_after_its_model(tokenizer: Any) -> Any:
    """Return keras-nlp's SentencePiece tokenizer, with an op that has a name of its own.

    A loaded SavedModel shares resources by their ops' names, so two vocabularies would become one.
    """
    tokenizer._maybe_initialized_tf()
    digest = hashlib.sha256(tokenizer.proto).hexdigest()[:16]
    tokenizer._sentence_piece._model_resource._name = f"sentencepiece_{digest}"
    return tokenizer


def seed_states(layer: keras.Layer) -> list[keras.Variable]:
    """Return the state of each random generator within the layer."""
    return [seeds.state for inner in nested_layers(layer) for seeds in inner._seed_generators]


def was_made_under_a_strategy(model: keras.Model) -> bool:
    """Return whether the model was made in the scope of a `tf.distribute` strategy."""
    return model._distribute_strategy is not None


def without_symbolic_build(model_class: ModelClass) -> ModelClass:
    """Keep `fit` from building a model that is built when it is made.

    Keras would average the replicas' first batches for that, which crashes (keras#20585).
    """
    model_class._maybe_symbolic_build = lambda self, *args, **kwargs: None
    return model_class


@functools.cache
def allow_strings_under_strategies() -> None:
    """Let a stock model's `fit` take strings under a strategy. Other batches are left to Keras.

    It would average the replicas' first batches to learn their shapes, which crashes (keras#20585).
    """
    stock = keras.Model._maybe_symbolic_build

    def build(model: keras.Model, iterator: Any = None, data_batch: Any = None) -> None:
        if iterator is not None and was_made_under_a_strategy(model):
            specs = tf.nest.flatten(iterator._distributed_dataset.element_spec, True)
            if any(spec.dtype == tf.string for spec in specs):
                batch, iterator = next(next(iter(iterator))[2]), None
                data_batch = model.distribute_strategy.experimental_local_results(batch)[0]
        stock(model, iterator, data_batch)

    keras.Model._maybe_symbolic_build = build


@contextlib.contextmanager
def as_one_call(model: keras.Model, training: bool) -> Iterator[None]:
    """Treat the layers that this block calls as parts of one call of the model.

    Keras then clears what `add_loss` has collected once, and not whenever a layer is called.
    """
    context = CallContext(entry_layer=None)
    context.set_value("training", training)
    model._clear_losses()
    global_state.set_global_attribute("current_call_ctx", context)
    try:
        yield
    finally:
        global_state.set_global_attribute("current_call_ctx", None)
        model._clear_losses()


class MetricGroup(MetricsList):
    """Metrics as `compile` holds them. `EarlyStopping` finds their direction only in this class."""

    def result(self) -> dict[str, tf.Tensor]:
        found = ((metric.name, metric.result()) for metric in self.metrics)
        return {
            name: value
            for own_name, result in found
            for name, value in (result if isinstance(result, dict) else {own_name: result}).items()
        }


def with_direction(metric: keras.Metric, is_higher_better: bool) -> None:
    """Tell `EarlyStopping` and its kin which way this metric improves."""
    metric._direction = "up" if is_higher_better else "down"


@contextlib.contextmanager
def showing_output_shapes(shapes: Mapping[keras.Layer, Sequence[int | None]]) -> Iterator[None]:
    """Make `summary` print these shapes. It reads them off the nodes of a functional model."""
    earlier = {layer: layer._inbound_nodes for layer in shapes}
    for layer, shape in shapes.items():
        layer._inbound_nodes = [types.SimpleNamespace(output_tensors=keras.KerasTensor(shape))]
    try:
        yield
    finally:
        for layer, nodes in earlier.items():
            layer._inbound_nodes = nodes


def skip_gradient_sum(optimizer: keras.Optimizer) -> None:
    """Tell an optimizer that the gradients it gets are already summed over the replicas."""
    optimizer._all_reduce_sum_gradients = list


def variable_index(optimizer: keras.Optimizer, variable: Any) -> int:
    """Return the variable's place among those that the optimizer was built for."""
    return optimizer._get_variable_index(variable)


def adam_moments(optimizer: keras.optimizers.Adam, index: int) -> tuple[tf.Variable, tf.Variable]:
    """Return the first and the second moment of the variable at `index`."""
    return optimizer._momentums[index].value, optimizer._velocities[index].value


class OwnClipping(keras.Optimizer):
    """An optimizer that clips its gradients by their global norm itself."""

    def clip_globally(self, gradients: Sequence[Any], largest_norm: float) -> list[Any]:
        raise NotImplementedError

    def _clip_gradients(self, gradients: Sequence[Any]) -> list[Any]:
        if not self.global_clipnorm:
            return super()._clip_gradients(gradients)
        return self.clip_globally(gradients, self.global_clipnorm)


class WholeStepOptimizer(keras.Optimizer):
    """An optimizer that updates all its variables in one call, and applies weight decay itself."""

    def update_all(
        self, variables: Sequence[keras.Variable], gradients: dict[int, tf.Tensor], rate: Any
    ) -> None:
        """Update one device's copies of `variables`. `gradients` are keyed by their places."""
        raise NotImplementedError

    def _apply_weight_decay(self, variables: Any) -> None:
        """Leave weight decay to `update_all`."""

    def _distributed_tf_update_step(self, strategy: Any, pairs: Any, learning_rate: Any) -> None:
        gradients = {variable_index(self, variable): gradient for gradient, variable in pairs}
        # Inside `update`, which runs once on each device, every variable is that device's copy.
        strategy.extended.update(
            pairs[0][1],
            lambda _, *arguments: self.update_all(self._trainable_variables, *arguments),
            args=(gradients, learning_rate),
            group=False,
        )


def upstream_datasets(dataset: tf.data.Dataset) -> list[tf.data.Dataset]:
    """Return the data sets from which this one reads."""
    return dataset._inputs()


def is_compiling() -> bool:
    """Return whether the caller is being traced as part of a function that XLA compiles."""
    return tf.__internal__.get_enclosing_xla_context() is not None


def optimization_barrier(tensor: tf.Tensor) -> tf.Tensor:
    """Return the tensor through an op across which XLA fuses nothing."""
    return xla.optimization_barrier(tensor)[0]


def dynamic_update_slice(tensor: tf.Tensor, update: tf.Tensor, corner: tf.Tensor) -> tf.Tensor:
    """Return `tensor` with `update` written from the indices `corner` on."""
    return xla.dynamic_update_slice(tensor, update, corner)
