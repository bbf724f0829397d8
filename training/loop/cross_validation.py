"""Training a model on each fold, to learn how the one that is trained on all examples will do."""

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


def fold_budget(budget: Budget, folds: int) -> Budget:
    """Minutes are shared with the final model, which reads more. Steps and epochs are each fold's."""
    if budget.minutes is None:
        return budget
    return Budget(minutes=budget.minutes / (folds + folds / (folds - 1)))


def cross_validate(
    run: Run, corpus: Corpus, metric: str, train_fold: Callable[[int], FoldRecord]
) -> tuple[Budget, Point]:
    """Train the folds that the run lacks. Return the final model's steps, and its validation."""
    for fold in range(corpus.folds):
        if not run.fold(fold).exists():
            train_fold(fold).save(run.fold(fold))
            gc.collect()
    records = [FoldRecord.load(run.fold(fold)) for fold in range(corpus.folds)]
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
        for step, second, found in zip(
            steps, seconds, held_out.assessments(range(corpus.folds)), strict=True
        )
    ]
    run.record_out_of_fold(choice.out_of_fold, curve)
    as_many_epochs = steps[choice.setting] * corpus.folds / (corpus.folds - 1)
    return Budget(steps=round(as_many_epochs)), choice.assessment
