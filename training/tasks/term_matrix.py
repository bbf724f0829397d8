"""A corpus as the sparse matrices on which scikit-learn fits a `TermModel`."""

import collections
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy
import tensorflow as tf
from sklearn.feature_extraction.text import TfidfVectorizer

from training.data.corpus import AnnotatedCorpus
from training.tasks.term_model import Outputs, TermModel, terms
from zoo.text.sample import MIN_EXAMPLES, example_key, repeated
from zoo_io.features import feature_inputs
from zoo_io.tables.cells import Example

MOST_WEIGHTS = 5_000_000  # terms × outputs; the rarest terms give way
EXAMPLES_AT_ONCE = 1000


class TermMatrices:
    """`train` and `valid` have a row for each example: its tf-idf weights, and further inputs."""

    def __init__(self, corpus: AnnotatedCorpus, outputs: int) -> None:
        self._corpus, train = corpus, list(corpus.train)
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
        pairs = self._corpus.text_fields == 2
        return TermModel(self._known, idf, kernel, bias, outputs, features, reads_similarity=pairs)

    def _terms(self, examples: Sequence[Example]) -> list[list[str]]:
        found = []
        for start in range(0, len(examples), EXAMPLES_AT_ONCE):
            columns = list(zip(*examples[start : start + EXAMPLES_AT_ONCE], strict=True))
            found += terms(*map(tf.constant, columns[: self._corpus.text_fields])).to_list()
        return [[term.decode() for term in example] for example in found]

    def _with_further_inputs(self, weights: Any, examples: Sequence[Example]) -> Any:
        unfitted = self.model(np.zeros([0, 0]), np.zeros(0), lambda scores: {})
        columns, count = list(zip(*examples, strict=True)), self._corpus.text_fields
        cells = feature_inputs(self._corpus.features, columns[count:-1])
        further = unfitted.further_inputs(list(map(tf.constant, columns[:count])), cells)
        blocks = (scipy.sparse.csr_matrix(block.numpy()) for block in further)
        return scipy.sparse.hstack([weights, *blocks], format="csr")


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
