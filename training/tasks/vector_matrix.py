"""A corpus as the dense matrices on which scikit-learn fits a probe's head."""

from collections.abc import Callable, Sequence

import numpy as np

from training.data.corpus import AnnotatedCorpus
from training.tasks.answering import Linear, LinearAnswering
from zoo.data.features import encode_features
from zoo_io.features import feature_inputs
from zoo_io.tables.cells import Example

SHRINKAGE = 3.0  # times the mean variance, which is added in every direction before whitening

Vectors = Callable[[Sequence[Example]], np.ndarray]  # from examples, to what the head reads


class VectorMatrices:
    """`train` and `valid` have a row for each example: its vector, and then its features.

    The vectors are centred and scaled to a mean square length of 1, so that one range of penalties
    suits every encoder. `restored` folds that into the head.
    """

    def __init__(
        self,
        corpus: AnnotatedCorpus,
        vectors: Vectors,
        answering: LinearAnswering,
        extra: Sequence[Example] = (),
        compares_pairs: bool = False,
    ) -> None:
        self._corpus = corpus
        self.examples: Sequence[Example] = [*corpus.train, *extra]
        self.vectors = vectors(self.examples)
        self._mean = self.vectors.mean(0)
        centred = self.vectors - self._mean
        basis = _whitening(centred, answering.classes(self.examples))
        basis /= _root_mean_square(centred @ basis)
        if compares_pairs:  # The first quarter adds up to the cosine, which gets a column too.
            cosine = (np.arange(len(basis)) < len(basis) // 4).astype(np.float32)[:, None]
            basis = np.hstack([basis, cosine / _root_mean_square(centred @ cosine)])
        self._basis = basis
        self.train = self._matrix(self.vectors, self.examples)
        self.valid = self._matrix(vectors(corpus.valid), corpus.valid)

    def restored(self, linear: Linear) -> Linear:
        """Return the same model as one of the vectors that the encoder gives."""
        columns = self._basis.shape[1]
        kernel = self._basis @ linear.kernel[:columns]
        return Linear(
            np.vstack([kernel, linear.kernel[columns:]]), linear.bias - self._mean @ kernel
        )

    def _matrix(self, vectors: np.ndarray, examples: Sequence[Example]) -> np.ndarray:
        columns, features = [(vectors - self._mean) @ self._basis], self._corpus.features
        if features:
            cells = list(zip(*examples, strict=True))[self._corpus.text_fields : -1]
            columns.append(encode_features(features, feature_inputs(features, cells)).numpy())
        return np.hstack(columns)


def _whitening(centred: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    """Return a basis that shrinks the directions in which the texts of one class differ most."""
    if classes is None:
        return np.eye(centred.shape[1], dtype=np.float32)
    _, place, counts = np.unique(classes, return_inverse=True, return_counts=True)
    sums = np.zeros([len(counts), centred.shape[1]], np.float32)
    np.add.at(sums, place, centred)
    within = centred - (sums / counts.astype(np.float32)[:, None])[place]
    variances, directions = np.linalg.eigh(within.T @ within / len(within))
    floor = SHRINKAGE * variances.mean() or 1.0
    return np.asarray(directions / np.sqrt(np.maximum(variances, 0) + floor), np.float32)


def _root_mean_square(rows: np.ndarray) -> float:
    return float(np.sqrt(np.square(rows).sum(1).mean())) or 1.0
