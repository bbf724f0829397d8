"""Training a model on each fold, to learn how the one that is trained on all examples will do.

With `training.refit` and no folds, the validation examples are the one fold.
"""

import gc
from collections.abc import Callable

import numpy as np

from training.data.corpus import Corpus
from training.recipe.schema import Budget
from training.store.folds import FoldRecord
from training.store.progress import Point
from training.store.run import Run
from training.tasks.held_out import HeldOut
from training.tasks.registry import TRAINING


def _sizes(corpus: Corpus) -> tuple[list[int], int]:
    """Return the number of training examples in each of `corpus.splits()`, and of all examples."""
    parts = (*corpus.splits(), corpus.with_validation_in_training())
    *splits, whole = (sum(1 for _ in part.train) for part in parts)
    return splits, whole


def fold_budget(budget: Budget, corpus: Corpus) -> Budget:
    """Minutes are shared with the final model, which reads more. Steps and epochs are a fold's."""
    if budget.minutes is None:
        return budget
    splits, whole = _sizes(corpus)
    return Budget(minutes=budget.minutes * float(np.mean(splits)) / (sum(splits) + whole))


def cross_validate(
    run: Run, corpus: Corpus, metric: str, train_fold: Callable[[int], FoldRecord]
) -> tuple[Budget, Point]:
    """Train the folds that the run lacks. Return the final model's steps, and its validation."""
    (splits, whole), folds = _sizes(corpus), range(corpus.folds or 1)
    for fold in folds:
        if not run.fold(fold).exists():
            train_fold(fold).save(run.fold(fold))
            gc.collect()
    records = [FoldRecord.load(run.fold(fold)) for fold in folds]
    answering = TRAINING[corpus.task].answering(corpus, metric, records[0].labels)
    held_out = HeldOut(answering, corpus, [record.outputs for record in records])
    choice = held_out.choose()

    steps = np.mean([record.steps for record in records], axis=0)
    seconds = np.mean([record.seconds for record in records], axis=0)
    curve = [
        {
            "step": round(step),
            "seconds": float(second),
            "loss": found["loss"],
            "score": found["score"],
        }
        for step, second, found in zip(steps, seconds, held_out.assessments(folds), strict=True)
    ]
    run.record_held_out(choice.out_of_fold, curve, sum(record.seconds[-1] for record in records))
    as_many_epochs = steps[choice.setting] * whole / np.mean(splits)
    return Budget(steps=round(as_many_epochs)), choice.assessment
