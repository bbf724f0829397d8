"""From a tagger's probabilities for the words of raw texts to the entities in them."""

from collections.abc import Sequence

import tensorflow as tf

from zoo.text.offsets import Located
from zoo_io.annotations.tagged import standard_tag
from zoo_io.exports.entities import UNNAMED


def entity_spans(
    words: Located, probabilities: tf.Tensor, labels: Sequence[str]
) -> dict[str, tf.Tensor]:
    """Return `start`, `end`, `type` and `score`, each [text, entity]. Probabilities are by word.

    As in the CoNLL script, an I- tag begins an entity where it cannot continue one. The score is
    the mean probability of the entity's tags.
    """
    parts = [standard_tag(label).partition("-") for label in labels]
    best, rows = tf.argmax(probabilities, 1), words.parts.value_rowids()
    positions = tf.gather([position for position, _, _ in parts], best)
    types = tf.gather([name or UNNAMED * (position != "O") for position, _, name in parts], best)

    def previous(values: tf.Tensor) -> tf.Tensor:
        return tf.roll(values, 1, 0)

    is_first = tf.range(tf.size(rows, tf.int64)) == tf.gather(words.parts.row_splits, rows)
    opens, closes = (positions == "B") | (positions == "S"), (positions == "E") | (positions == "S")
    inside = types != ""
    begins = inside & (is_first | opens | previous(closes) | (types != previous(types)))
    entity = tf.cumsum(tf.cast(begins, tf.int32))[inside] - 1
    found = {
        "start": (words.starts[begins], -1),
        "end": (tf.math.segment_max(words.ends[inside], entity), -1),
        "type": (types[begins], ""),
        "score": (tf.math.segment_mean(tf.reduce_max(probabilities, 1)[inside], entity), 0.0),
    }
    by_text = tf.RaggedTensor.from_value_rowids(
        rows[begins], rows[begins], words.parts.nrows(), validate=False
    )
    return {name: by_text.with_values(cells).to_tensor(pad) for name, (cells, pad) in found.items()}
