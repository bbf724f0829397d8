"""Fitting a linear model with the penalty that held-out examples choose: tf-idf, and probes."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from training.data.corpus import AnnotatedCorpus
from training.tasks.answering import Linear, LinearAnswering
from training.tasks.held_out import Choice, HeldOut
from zoo_io.tables.cells import Example


class Matrices(Protocol):
    """A corpus as the inputs of a linear model."""

    examples: Sequence[Example]  # one for each row of `train`
    train: Any
    valid: Any


Inputs = TypeVar("Inputs", bound=Matrices)


class FittedLinear(NamedTuple, Generic[Inputs]):
    inputs: Inputs
    linear: Linear
    choice: Choice  # Its assessment has the chosen `strength`.


def fit_linear_model(
    corpus: AnnotatedCorpus,
    answering: LinearAnswering,
    matrices_of: Callable[[AnnotatedCorpus], Inputs],
    refit: bool = False,
) -> FittedLinear[Inputs]:
    """With folds, or with `refit`, the model that is returned has learnt from all examples."""
    by_split: list[list[np.ndarray]] = []
    for split in corpus.splits():
        inputs = matrices_of(split)
        fitted = [
            answering.fit_linear(inputs.train, inputs.examples, strength)
            for strength in answering.strengths
        ]
        by_split.append([linear(inputs.valid) for linear in fitted])
    choice = HeldOut(answering, corpus, by_split).choose()
    strength = choice.assessment["strength"] = answering.strengths[choice.setting]
    if not (corpus.folds or refit):
        return FittedLinear(inputs, fitted[choice.setting], choice)
    inputs = matrices_of(corpus.with_validation_in_training())
    return FittedLinear(
        inputs, answering.fit_linear(inputs.train, inputs.examples, strength), choice
    )
