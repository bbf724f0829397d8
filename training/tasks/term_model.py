"""A linear classifier over tf-idf weighted words, as functions from raw text."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
import tensorflow_text

from zoo.data.batching import padded
from zoo.export.savedmodel import TEXTS, Signature, traced
from zoo_io.text.scripts import UNSPACED

Outputs = dict[str, tf.Tensor]

ALONE = rf"[{UNSPACED}]\pM*|[^\pL\pN\pM\s]"  # a character that is a word by itself


def terms(*texts: tf.Tensor) -> tf.RaggedTensor:
    """Return each example's terms: a number for the kind of term, and words, between spaces.

    The terms are words and pairs of words; for a pair of texts also the words that only one of them
    has. Each punctuation mark is a word, and so is each character of a script without spaces.
    """
    folded = (tensorflow_text.case_fold_utf8(text) for text in texts)
    sides = [tf.strings.split(tf.strings.regex_replace(text, ALONE, r" \0 ")) for text in folded]
    kinds = [tf.strings.ngrams(words, [1, 2]) for words in sides]
    if len(sides) == 2:
        # Both get padding, so that neither has it alone.
        a, b = (tf.pad(words.to_tensor(), [[0, 0], [0, 1]]) for words in sides)
        kinds += [tf.RaggedTensor.from_sparse(tf.sets.difference(*two)) for two in ((a, b), (b, a))]
    return tf.concat([one.with_values(f"{n} " + one.values) for n, one in enumerate(kinds)], axis=1)


class TermModel(tf.Module):
    """probabilities = softmax(W x / |x| + b), where x = (1 + log count) idf for each term."""

    def __init__(
        self,
        labels: Sequence[str],
        known: Sequence[str],
        idf: np.ndarray,
        kernel: np.ndarray,
        bias: np.ndarray,
    ) -> None:
        super().__init__()
        self.labels = tuple(labels)
        ids = tf.lookup.KeyValueTensorInitializer(list(known), tf.range(len(known), dtype=tf.int64))
        self.ids = tf.lookup.StaticHashTable(ids, -1)
        self.idf, self.kernel, self.bias = (
            tf.Variable(array.astype("float32")) for array in (idf, kernel, bias)
        )

    def signatures(self, example: Sequence[Sequence[str]]) -> dict[str, Signature]:
        """`example` has one column of texts, or two."""
        inputs = dict(zip(("text", "text_pair"), example, strict=False))
        serve = traced(self._serve, **dict.fromkeys(inputs, TEXTS))
        return {
            "serving_default": Signature(serve, inputs),
            "tokenize": Signature(traced(self._tokenize, text=TEXTS), {"text": example[0]}),
        }

    def _known(self, *texts: tf.Tensor) -> tf.RaggedTensor:
        ids = tf.ragged.map_flat_values(self.ids.lookup, terms(*texts))
        return tf.ragged.boolean_mask(ids, ids >= 0)

    def _tokenize(self, text: tf.Tensor) -> Outputs:
        ids = tf.cast(self._known(text), tf.int32)
        return {"ids": padded(ids, -1), "length": tf.cast(ids.row_lengths(), tf.int32)}

    def _serve(self, *texts: tf.Tensor) -> Outputs:
        ids, size = self._known(*texts), self.idf.shape[0]
        keys, _, counts = tf.unique_with_counts(ids.value_rowids() * size + ids.values)
        rows, ids = keys // size, keys % size

        def by_text(values: tf.Tensor) -> tf.Tensor:
            return tf.math.unsorted_segment_sum(values, rows, tf.shape(texts[0])[0])

        x = ((1 + tf.math.log(tf.cast(counts, tf.float32))) * tf.gather(self.idf, ids))[:, None]
        logits = tf.math.divide_no_nan(
            by_text(x * tf.gather(self.kernel, ids)), tf.sqrt(by_text(x * x))
        )
        probabilities = tf.nn.softmax(logits + self.bias)
        label = tf.gather(tf.constant(self.labels), tf.argmax(probabilities, axis=1))
        return {"label": label, "probabilities": probabilities}
