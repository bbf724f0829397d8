"""An encoder's blocks as an export runs them: the same outputs for less work.

Query, key and value are one product. Padding takes part in no product but attention's own. Where
only the first token's state is read, the last block computes only that one.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from zoo.layers.attention.base import masked_softmax
from zoo.layers.block import TransformerBlock
from zoo.layers.linear import Linear
from zoo.layers.matrices import Matrix
from zoo.layers.token_rows import AllRows, RealRows

View = Mapping[str, Any]  # a block's `allowed`, and its `positions` and `bias` if it has any
Store = Callable[[tf.Tensor], Matrix]  # from W [outputs, inputs]


class JoinedLinear:
    """Several linear layers of the same inputs as one product, each multiplied by its scale."""

    def __init__(self, scales: Mapping[Linear, float], store: Store) -> None:
        self.parts = len(scales)
        kernels = [scale * tf.convert_to_tensor(layer.kernel) for layer, scale in scales.items()]
        self._matrix, self._bias = store(tf.transpose(tf.concat(kernels, 1))), None
        if next(iter(scales)).use_bias:
            biases = [scale * layer.offset() for layer, scale in scales.items()]
            self._bias = tf.concat(biases, 0).numpy()  # tf2onnx would make a tensor an input.

    def __call__(self, rows: tf.Tensor) -> tf.Tensor:
        return self._matrix.affine(rows, self._bias, keras.activations.linear)


class LeanBlock:
    """A `TransformerBlock` without memories, on rows [token, width]."""

    def __init__(self, block: TransformerBlock, store: Store, first_only: bool) -> None:
        self._block, self._attention = block, block.self_attention
        query = {self._attention.query: self._attention.head_width**-0.5}
        keys_and_values = {self._attention.key: 1.0, self._attention.value: 1.0}
        self._query = JoinedLinear(query, store) if first_only else None
        self._joined = JoinedLinear(({} if first_only else query) | keys_and_values, store)

    def __call__(self, x: tf.Tensor, rows: AllRows, view: View) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the new rows, or one for each text, and the attention weights of all tokens."""
        block, attention = self._block, self._attention
        inputs = block.around_self.enter(x)
        *queries, keys, values = rows.split_heads(self._joined(inputs), self._joined.parts)
        keys = attention.turned(keys, view.get("positions"))
        if self._query is None:
            weights = self._weights(queries[0], keys, view)
            context = rows.join_heads(tf.matmul(weights, values))
        else:
            # These are computed only for a signature that shows them.
            weights = self._weights(rows.split_heads(self._query(inputs), 1)[0], keys, view)
            x, first = rows.firsts(x), self._query(rows.firsts(inputs))
            first = tf.reshape(first, [-1, attention.heads, 1, attention.head_width])
            heads = tf.matmul(self._weights(first, keys, _of_first_query(view)), values)
            context = tf.reshape(heads, [-1, attention.inner])
        return block.feed_forward(block.around_self(x, attention.combine(context))), weights

    def _weights(self, queries: tf.Tensor, keys: tf.Tensor, view: View) -> tf.Tensor:
        queries = self._attention.turned(queries, view.get("positions"))
        scores = tf.matmul(queries, keys, transpose_b=True)
        return masked_softmax(scores + view["bias"] if "bias" in view else scores, view["allowed"])


def _of_first_query(view: View) -> View:
    return {
        name: tensor[:, :1] if name == "positions" else tensor[:, :, :1]
        for name, tensor in view.items()
    }


@dataclasses.dataclass(frozen=True)
class Lowering:
    """How an export wants an encoder's blocks."""

    store: Store
    skips_padding: bool
    first_only: bool = False  # Then the last layer's states are the first token's at every place.


class LeanBlocks:
    """Stands in for a stack's blocks. It holds their queries, keys and values, as `replaced`."""

    def __init__(self, blocks: Sequence[TransformerBlock], lowering: Lowering) -> None:
        self._lowering, self._heads = lowering, blocks[0].self_attention.heads
        self._blocks = [
            LeanBlock(block, lowering.store, lowering.first_only and block is blocks[-1])
            for block in blocks
        ]
        attentions = [block.self_attention for block in blocks]
        self.replaced = [layer for own in attentions for layer in (own.query, own.key, own.value)]

    def __call__(
        self, vectors: tf.Tensor, mask: tf.Tensor, views: Sequence[View]
    ) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        """Return each layer's states [batch, time, width], and its attention weights."""
        rows = (RealRows if self._lowering.skips_padding else AllRows)(mask, self._heads)
        x, outputs, weights = rows.packed(vectors), [], []
        for block, view in zip(self._blocks, views, strict=True):
            x, attended = block(x, rows, view)
            outputs.append(x)
            weights.append(attended)
        if not self._lowering.first_only:
            return list(map(rows.padded, outputs)), weights
        last = tf.zeros_like(vectors) + tf.expand_dims(x, 1)
        return [*map(rows.padded, outputs[:-1]), last], weights
