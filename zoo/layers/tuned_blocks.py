"""An encoder's blocks as fine-tuning runs them: the same gradients for less work.

Padding takes part in no product but attention's own, and frozen blocks read each text once.
"""

import dataclasses
from collections.abc import Sequence

import tensorflow as tf

from zoo.layers.block import TransformerBlock
from zoo.layers.computed_once import ComputedOnce
from zoo.layers.lean_blocks import View
from zoo.layers.token_rows import TrainedRows


@dataclasses.dataclass(frozen=True)
class Tuning:
    """How a task fine-tunes its encoder."""

    frozen_layers: int = 0
    memory: ComputedOnce | None = None  # of their states, if the same texts come again


def run_blocks(
    blocks: Sequence[TransformerBlock],
    vectors: tf.Tensor,
    mask: tf.Tensor,
    views: Sequence[View],
    training: bool,
) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
    """Return each block's states [batch, time, width], and its attention weights."""
    if not blocks:
        return [], []
    rows = TrainedRows(mask, blocks[0].self_attention.heads)
    x, outputs, weights = rows.packed(vectors), [], []
    for block, view in zip(blocks, views, strict=True):
        attention, inputs = block.self_attention, block.around_self.enter(x)
        queries, keys, values = (
            rows.as_heads(layer(inputs))
            for layer in (attention.query, attention.key, attention.value)
        )
        keys = attention.turned(keys, view.get("positions"))
        weights.append(attention.weigh(queries, keys, **view))
        heads = tf.matmul(attention.dropout(weights[-1], training=training), values)
        x = block.around_self(x, attention.combine(rows.as_rows(heads)), training=training)
        x = block.feed_forward(x, training)
        outputs.append(rows.padded(x))
    return outputs, weights
