"""The two models that every other of a whole text must beat: a constant, and tf-idf."""

import functools

import numpy as np

from training.data.corpus import AnnotatedCorpus
from training.tasks.answering import LinearAnswering
from training.tasks.base import Baseline
from training.tasks.linear_models import fit_linear_model
from training.tasks.term_matrix import TermMatrices
from training.tasks.term_model import TermModel


def constant_baseline(corpus: AnnotatedCorpus, answering: LinearAnswering) -> Baseline:
    """Give every text the same answer. It keeps the training data's shares, uncalibrated."""
    model = TermModel.constant(answering.constant(list(corpus.train)), answering.served({}))
    if not corpus.folds:
        return model.as_baseline(corpus)
    by_fold = np.array([answering.constant(list(split.train)) for split in corpus.splits()])
    out_of_fold = answering.answers(by_fold[list(corpus.fold_of)], {})
    return model.as_baseline(corpus)._replace(out_of_fold=out_of_fold)


def tf_idf_baseline(corpus: AnnotatedCorpus, answering: LinearAnswering, refit: bool) -> Baseline:
    """Fit a linear model of terms, and of the corpus's features if it has any."""
    matrices_of = functools.partial(TermMatrices, outputs=len(answering.labels) or 1)
    matrices, linear, choice = fit_linear_model(corpus, answering, matrices_of, refit)
    model = matrices.model(*linear, answering.served(choice.assessment["calibration"]))
    baseline = model.as_baseline(corpus)
    return baseline._replace(validation=choice.assessment, out_of_fold=choice.out_of_fold)
