"""The two regression models that every other must beat."""

import numpy as np
import tensorflow as tf
from sklearn.linear_model import Ridge

from savedmodels.tasks.registry import SCORING
from training.tasks.regress.corpus import ValueCorpus
from training.tasks.term_matrix import TermMatrices
from training.tasks.term_model import Outputs, TermModel

PENALTIES = (0.1, 1, 10, 100)  # scikit-learn's alpha, chosen on validation data


def _outputs(scores: tf.Tensor) -> Outputs:
    return {"value": scores[:, 0]}


def mean_value(corpus: ValueCorpus) -> TermModel:
    return TermModel.constant(np.array([corpus.values().mean()]), _outputs)


def ridge_regression(corpus: ValueCorpus, metric: str) -> TermModel:
    """Fit a ridge regression, with the penalty that validates best."""
    matrices, values, scoring = TermMatrices(corpus, 1), corpus.values(), SCORING[corpus.task]
    right = [example[-1] for example in corpus.valid]

    def merit(linear: Ridge) -> float:
        said = list(map(repr, linear.predict(matrices.valid).tolist()))
        return scoring.metric(metric).merit(scoring.score(metric, said, right))

    best = max((Ridge(penalty).fit(matrices.train, values) for penalty in PENALTIES), key=merit)
    return matrices.model(best.coef_[:, None], np.array([best.intercept_]), _outputs)
