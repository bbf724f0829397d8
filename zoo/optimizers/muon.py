"""The default optimizer."""

import collections
import os
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import tensorflow as tf

from zoo.private_apis import WholeStepOptimizer, variable_index

NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
NEWTON_SCHULZ_STEPS = 5
HASTE = 10
# With one of these set, oneDNN may round float32 to bfloat16 or TF32 before it multiplies.
ONEDNN_MATH_MODES = (
    "TF_SET_ONEDNN_FPMATH_MODE",
    "ONEDNN_DEFAULT_FPMATH_MODE",
    "DNNL_DEFAULT_FPMATH_MODE",
)


def orthogonalize(x: tf.Tensor) -> tf.Tensor:
    """Push the singular values of matrices [count, rows, columns] towards 1.

    Each Newton-Schulz step is X <- (a + b G + c G²) X, with the Gram matrix G = X Xᵀ. A tall X is
    treated as its transpose, so that G is the smaller of the two products.
    """
    x /= tf.sqrt(tf.reduce_sum(tf.square(x), [1, 2], keepdims=True)) + 1e-7
    tall = x.shape[1] > x.shape[2]
    return _iterate_on_gram(x, tall) if multiplies_in_float32() else _iterate(x, tall)


def multiplies_in_float32() -> bool:
    """Return whether matrix products keep all of float32's bits. GPUs and TPUs round them."""
    on_cpu = all(device.device_type == "CPU" for device in tf.config.get_visible_devices())
    options = tf.config.optimizer.get_experimental_options()
    rewritten = any(on for name, on in options.items() if name.startswith("auto_mixed_precision"))
    return on_cpu and not rewritten and not any(map(os.environ.get, ONEDNN_MATH_MODES))


def _iterate(x: tf.Tensor, tall: bool) -> tf.Tensor:
    """Iterate in the standard form, which computes G afresh and so tolerates rounding."""
    a, b, c = NEWTON_SCHULZ
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = tf.matmul(x, x, transpose_a=tall, transpose_b=not tall)
        factor = gram * b + tf.matmul(gram, gram) * c
        x = x * a + (tf.matmul(x, factor) if tall else tf.matmul(factor, x))
    return x


def _iterate_on_gram(x: tf.Tensor, tall: bool) -> tf.Tensor:
    """Run the steps on G alone, and apply their product to X once: less work for an oblong X.

    This needs full float32. Rounding gives G negative eigenvalues, which every step enlarges.
    """
    a, b, c = NEWTON_SCHULZ
    gram = tf.matmul(x, x, transpose_a=tall, transpose_b=not tall)
    diagonal = a * tf.eye(gram.shape[-1])
    product = factor = diagonal + gram * b + tf.matmul(gram, gram) * c
    for _ in range(NEWTON_SCHULZ_STEPS - 1):
        gram = tf.matmul(tf.matmul(factor, gram), factor)
        factor = diagonal + gram * b + tf.matmul(gram, gram) * c
        product = tf.matmul(factor, product)
    return tf.matmul(x, product, transpose_b=True) if tall else tf.matmul(product, x)


@keras.saving.register_keras_serializable("zoo")
class Muon(WholeStepOptimizer):
    """Orthogonalised momentum for matrices, Adam for the rest (Jordan et al. 2024).

    The updates are those of `keras.optimizers.Muon`, with weight decay on the matrices only. That
    one handles each weight apart, which for a small model costs as much as the rest of the step,
    and longer to trace. Here weights of one shape are stacked, and updated at once.
    """

    _hastened: frozenset[int] = frozenset()

    def __init__(
        self,
        learning_rate: Any = 0.005,
        momentum: float = 0.95,
        adam_beta_1: float = 0.9,
        adam_beta_2: float = 0.98,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.adam_beta_1, self.adam_beta_2 = momentum, adam_beta_1, adam_beta_2

    def hasten(self, weights: Iterable[keras.Variable]) -> None:
        """Let these weights learn `HASTE` times as fast as the others."""
        self._hastened = frozenset(variable_index(self, weight) for weight in weights)

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)
        groups = collections.defaultdict(list)
        for index, variable in enumerate(variables):
            is_matrix = variable.ndim == 2 and "embedding" not in variable.name
            groups[is_matrix, tuple(variable.shape)].append(index)
        self._groups = list(groups.values())
        # A matrix has a momentum; Adam has a first and a second moment.
        self._moments = [
            [self.add_variable((len(members), *shape)) for _ in range(1 if is_matrix else 2)]
            for (is_matrix, shape), members in groups.items()
        ]

    def update_all(
        self, variables: Sequence[keras.Variable], gradients: dict[int, tf.Tensor], rate: Any
    ) -> None:
        rate = tf.cast(rate, tf.float32)
        for members, moments in zip(self._groups, self._moments, strict=True):
            weights = [variables[index].value for index in members]
            if gradients.keys().isdisjoint(members):  # They were frozen after `compile`.
                continue
            frozen = tf.zeros(weights[0].shape)
            gradient = tf.stack([gradients.get(index, frozen) for index in members])
            if len(moments) == 1:
                update = self._muon(gradient, moments[0].value)
                if self.weight_decay:
                    update += self.weight_decay * tf.stack(weights)
            else:
                update = self._adam(gradient, moments[0].value, moments[1].value)
            changes = tf.unstack(rate * update)
            for index, weight, change in zip(members, weights, changes, strict=True):
                change = HASTE * change if index in self._hastened else change
                if index in gradients:
                    weight.assign_sub(change, read_value=False)

    def _muon(self, gradient: tf.Tensor, momentum: tf.Variable) -> tf.Tensor:
        latest = momentum.assign(self.momentum * momentum + gradient)
        # The scale gives the update Adam's usual size, so both share one rate (Liu et al. 2025).
        scale = 0.2 * max(gradient.shape[1:]) ** 0.5
        return scale * orthogonalize(gradient + self.momentum * latest)

    def _adam(self, gradient: tf.Tensor, first: tf.Variable, second: tf.Variable) -> tf.Tensor:
        step = tf.cast(self.iterations, tf.float32) + 1
        mean = first.assign_add((1 - self.adam_beta_1) * (gradient - first))
        square = second.assign_add((1 - self.adam_beta_2) * (tf.square(gradient) - second))
        unbias = tf.sqrt(1 - self.adam_beta_2**step) / (1 - self.adam_beta_1**step)
        return unbias * mean / (tf.sqrt(square) + 1e-7)

    def get_config(self) -> dict[str, Any]:
        own = ("momentum", "adam_beta_1", "adam_beta_2")
        return super().get_config() | {name: getattr(self, name) for name in own}
