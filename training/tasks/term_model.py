"""A linear model of tf-idf weighted words, as functions from raw text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self

import numpy as np
import tensorflow as tf
import tensorflow_text

from training.data.corpus import AnnotatedCorpus
from training.tasks.base import Baseline
from zoo.data.batching import padded
from zoo.data.features import encode_features, feature_specs
from zoo.export.savedmodel import TEXTS, Signature, traced
from zoo_io.features import TEXT_INPUTS, FeatureColumn, feature_inputs
from zoo_io.text.scripts import UNSPACED

Outputs = dict[str, tf.Tensor]

ALONE = rf"[{UNSPACED}]\pM*|[^\pL\pN\pM\s]"  # a character that is a word by itself


def terms(*texts: tf.Tensor) -> tf.RaggedTensor:
    """Return each example's terms: a number for the kind of term, and words, between spaces.

    The terms are words and pairs of words; for a pair of texts also the words that only one of them
    has.
    """
    sides = [_words(text) for text in texts]
    kinds = [tf.strings.ngrams(words, [1, 2]) for words in sides]
    if len(sides) == 2:
        a, b = (words.to_sparse() for words in sides)
        kinds += [tf.RaggedTensor.from_sparse(tf.sets.difference(*two)) for two in ((a, b), (b, a))]
    return tf.concat([one.with_values(f"{n} " + one.values) for n, one in enumerate(kinds)], axis=1)


def _words(text: tf.Tensor) -> tf.RaggedTensor:
    """Each punctuation mark is a word, and so is each character of a script without spaces."""
    folded = tensorflow_text.case_fold_utf8(text)
    return tf.strings.split(tf.strings.regex_replace(folded, ALONE, r" \0 "))


def term_ids(known: Sequence[str]) -> tf.lookup.StaticHashTable:
    """Return a table of each term's place in `known`, with -1 for any other term."""
    ids = tf.lookup.KeyValueTensorInitializer(list(known), tf.range(len(known), dtype=tf.int64))
    return tf.lookup.StaticHashTable(ids, -1)


def similarity(
    texts: Sequence[tf.Tensor], ids: tf.lookup.StaticHashTable, idf: tf.Tensor
) -> tf.Tensor:
    """Return [batch, 1]: the cosine of a pair's two sets of words, weighted by idf."""
    idf = tf.concat([[tf.reduce_max(idf)], idf], 0)  # An unknown word counts as a rare one.

    def squared_norm(first: tf.SparseTensor, second: tf.SparseTensor) -> tf.Tensor:
        shared = tf.sets.intersection(first, second)
        squares = tf.gather(idf, ids.lookup("0 " + shared.values) + 1) ** 2
        return tf.math.unsorted_segment_sum(squares, shared.indices[:, 0], tf.shape(texts[0])[0])

    a, b = (_words(text).to_sparse() for text in texts)
    norms = tf.sqrt(squared_norm(a, a) * squared_norm(b, b))
    return tf.math.divide_no_nan(squared_norm(a, b), norms)[:, None]


class TermModel(tf.Module):
    """scores = W [x / |x|, similarity, features] + b, where x = (1 + log count) idf for each term.

    `kernel` has a row for each term, then one for a pair's `similarity` if the model reads it, and
    then those of the features. `outputs` turns the scores into what `serving_default` returns.
    """

    def __init__(
        self,
        known: Sequence[str],
        idf: np.ndarray,
        kernel: np.ndarray,
        bias: np.ndarray,
        outputs: Callable[[tf.Tensor], Outputs],
        features: Sequence[FeatureColumn] = (),
        reads_similarity: bool = False,
    ) -> None:
        super().__init__()
        self._outputs, self._features = outputs, tuple(features)
        self._reads_similarity = reads_similarity
        self.ids = term_ids(known)
        self.idf, self.kernel, self.bias = (
            tf.Variable(array.astype("float32")) for array in (idf, kernel, bias)
        )

    @classmethod
    def constant(cls, bias: np.ndarray, outputs: Callable[[tf.Tensor], Outputs]) -> Self:
        """Return a model that knows no term, and so gives every text the scores `bias`."""
        return cls([""], np.ones(1), np.zeros([1, len(bias)]), bias, outputs)

    def as_baseline(self, corpus: AnnotatedCorpus) -> Baseline:
        features = [feature.model_dump(mode="json") for feature in self._features]
        described = {
            "labels": list(corpus.labels) or None,
            "pairs": corpus.text_fields == 2,
            **({"feature_columns": features} if features else {}),
            "limits": {"max_length": None},
            "parameters": int(tf.math.count_nonzero(self.kernel)) + self.bias.shape[0],
        }
        example = [list(column) for column in zip(*corpus.valid[:3], strict=True)][:-1]
        return Baseline(self, self.signatures(example), described)

    def signatures(self, example: Sequence[Sequence[str]]) -> dict[str, Signature]:
        """`example` has one column of texts or two, and then one for each feature."""
        count = len(example) - len(self._features)
        texts = dict(zip(TEXT_INPUTS, example[:count], strict=False))
        specs = dict.fromkeys(texts, TEXTS) | feature_specs(self._features)

        def serve(*inputs: tf.Tensor) -> Outputs:
            cells = dict(zip(list(specs)[count:], inputs[count:], strict=True))
            return self._outputs(self._scores(inputs[:count], cells))

        inputs = texts | feature_inputs(self._features, example[count:])
        return {
            "serving_default": Signature(traced(serve, **specs), inputs),
            "tokenize": Signature(traced(self._tokenize, text=TEXTS), {"text": example[0]}),
        }

    def _known(self, *texts: tf.Tensor) -> tf.RaggedTensor:
        ids = tf.ragged.map_flat_values(self.ids.lookup, terms(*texts))
        return tf.ragged.boolean_mask(ids, ids >= 0)

    def _tokenize(self, text: tf.Tensor) -> Outputs:
        ids = tf.cast(self._known(text), tf.int32)
        return {"ids": padded(ids, -1), "length": tf.cast(ids.row_lengths(), tf.int32)}

    def _scores(self, texts: Sequence[tf.Tensor], cells: Mapping[str, tf.Tensor]) -> tf.Tensor:
        ids, size = self._known(*texts), self.idf.shape[0]
        keys, _, counts = tf.unique_with_counts(ids.value_rowids() * size + ids.values)
        rows, ids = keys // size, keys % size

        def by_text(values: tf.Tensor) -> tf.Tensor:
            return tf.math.unsorted_segment_sum(values, rows, tf.shape(texts[0])[0])

        x = ((1 + tf.math.log(tf.cast(counts, tf.float32))) * tf.gather(self.idf, ids))[:, None]
        scores = tf.math.divide_no_nan(
            by_text(x * tf.gather(self.kernel, ids)), tf.sqrt(by_text(x * x))
        )
        further = [similarity(texts, self.ids, self.idf)] if self._reads_similarity else []
        if self._features:
            further.append(encode_features(self._features, cells))
        if further:
            scores += tf.concat(further, 1) @ self.kernel[size:]
        return scores + self.bias
