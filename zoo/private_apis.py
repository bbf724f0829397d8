"""Every use of a private API of Keras or TensorFlow. Read this module first after an upgrade."""

from collections.abc import Sequence
from typing import Any, TypeVar

import keras
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

ModelClass = TypeVar("ModelClass", bound=type[keras.Model])


def nested_layers(layer: keras.Layer) -> list[keras.Layer]:
    """Return the layer and all the layers within it, each once."""
    return layer._flatten_layers()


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


def skip_gradient_sum(optimizer: keras.Optimizer) -> None:
    """Tell an optimizer that the gradients it gets are already summed over the replicas."""
    optimizer._all_reduce_sum_gradients = list


def variable_index(optimizer: keras.Optimizer, variable: Any) -> int:
    """Return the variable's place among those that the optimizer was built for."""
    return optimizer._get_variable_index(variable)


def adam_moments(optimizer: keras.optimizers.Adam, index: int) -> tuple[tf.Variable, tf.Variable]:
    """Return the first and the second moment of the variable at `index`."""
    return optimizer._momentums[index].value, optimizer._velocities[index].value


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
