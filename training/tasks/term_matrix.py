"""A corpus as the sparse matrices on which scikit-learn fits a `TermModel`."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy
import tensorflow as tf
from sklearn.feature_extraction.text import TfidfVectorizer

from training.data.corpus import AnnotatedCorpus
from training.tasks.term_model import Outputs, TermModel, similarity, term_ids, terms
from zoo.data.features import encode_features
from zoo.text.sample import MIN_EXAMPLES, example_key, repeated
from zoo_io.features import feature_inputs
from zoo_io.tables.cells import Example

MOST_WEIGHTS = 5_000_000  # terms × outputs; the rarest terms give way
EXAMPLES_AT_ONCE = 1000


class TermMatrices:
    """`train` and `valid` have a row for each example: the columns that a `TermModel` reads."""

    def __init__(self, corpus: AnnotatedCorpus, outputs: int) -> None:
        self._corpus, train = corpus, list(corpus.train)
        self.examples: Sequence[Example] = train
        self._pairs = corpus.text_fields == 2
        texts = [example[: corpus.text_fields] for example in train]
        found = self._terms(train)
        self._known = _known_terms(texts, found, MOST_WEIGHTS // outputs)
        self._weighting = TfidfVectorizer(
            analyzer=list, lowercase=False, sublinear_tf=True, vocabulary=self._known
        )
        self.train = self._with_further_inputs(self._weighting.fit_transform(found), train)
        valid_weights = self._weighting.transform(self._terms(corpus.valid))
        self.valid = self._with_further_inputs(valid_weights, corpus.valid)

    def model(
        self, kernel: np.ndarray, bias: np.ndarray, outputs: Callable[[tf.Tensor], Outputs]
    ) -> TermModel:
        """Return the model with a `kernel` [column, output] that was fitted on these matrices."""
        idf, features = self._weighting.idf_, self._corpus.features
        return TermModel(
            self._known, idf, kernel, bias, outputs, features, reads_similarity=self._pairs
        )

    def _text_batches(self, examples: Sequence[Example]) -> Iterator[list[tf.Tensor]]:
        for start in range(0, len(examples), EXAMPLES_AT_ONCE):
            columns = list(zip(*examples[start : start + EXAMPLES_AT_ONCE], strict=True))
            yield list(map(tf.constant, columns[: self._corpus.text_fields]))

    def _terms(self, examples: Sequence[Example]) -> list[list[str]]:
        return [
            [term.decode() for term in example]
            for texts in self._text_batches(examples)
            for example in terms(*texts).to_list()
        ]

    def _with_further_inputs(self, weights: Any, examples: Sequence[Example]) -> Any:
        """Append a pair's similarity, and then the features."""
        further = []
        if self._pairs:
            ids, idf = term_ids(self._known), tf.constant(self._weighting.idf_, tf.float32)
            batches = [similarity(texts, ids, idf) for texts in self._text_batches(examples)]
            further.append(np.concatenate(batches))
        if features := self._corpus.features:
            cells = list(zip(*examples, strict=True))[self._corpus.text_fields : -1]
            further.append(encode_features(features, feature_inputs(features, cells)).numpy())
        return scipy.sparse.hstack([weights, *map(scipy.sparse.csr_matrix, further)], format="csr")


def _known_terms(texts: Sequence[Example], found: Sequence[list[str]], most: int) -> list[str]:
    """Return the commonest of the terms `found` in each example, in alphabetical order.

    An export holds them as text, so a term of more than one character must be in several distinct
    examples. If there is no such term, the empty string stands in, which no text has.
    """
    keys = map(example_key, texts)
    shared = repeated(zip(keys, found, strict=True), MIN_EXAMPLES)
    counts = collections.Counter(itertools.chain.from_iterable(found))
    allowed = sorted(term for term in counts if term in shared or len(term.partition(" ")[2]) == 1)
    return sorted(sorted(allowed, key=counts.__getitem__, reverse=True)[:most]) or [""]
