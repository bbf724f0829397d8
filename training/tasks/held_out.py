"""Choosing among a model's settings by its outputs for the examples that it did not see."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from savedmodels.metrics.base import Metric
from savedmodels.systems import Output
from training.data.corpus import Corpus
from training.tasks.answering import Answering, Assessment

ALIKE_EXAMPLES = 3  # Scores that are no more than so many examples' worth apart count as equal.


def best_of(found: Sequence[Mapping[str, Any]], metric: Metric, examples: int) -> int:
    """Return the place of the best assessment. Among about equal scores the lower loss decides.

    On a few examples a score moves in large, random steps, and a loss does not.
    """
    merits = np.nan_to_num([one["merit"] for one in found], nan=-np.inf)
    reach = ALIKE_EXAMPLES * 100 / examples if metric.scale.bounded else 0.0
    close = np.flatnonzero(merits >= merits.max() - reach).tolist()
    if not all("calibrated_loss" in found[place] for place in close):
        return int(merits.argmax())
    return int(min(close, key=lambda place: (found[place]["calibrated_loss"], -merits[place])))


class Choice(NamedTuple):
    setting: int
    assessment: Assessment
    out_of_fold: Output | None  # the answer to each training example, in a cross-validation


@dataclasses.dataclass(frozen=True)
class HeldOut:
    """A model's outputs under each of its settings, such as penalties or numbers of steps.

    They are for the corpus's validation examples or, with folds, for all its training examples.
    """

    answering: Answering
    corpus: Corpus
    by_split: Sequence[Sequence[np.ndarray]]  # for each of `corpus.splits()`, and for each setting

    def choose(self) -> Choice:
        setting, assessment = self._best(range(len(self.by_split)))
        return Choice(setting, assessment, self._out_of_fold() if self.corpus.folds else None)

    def assessments(self, splits: Sequence[int]) -> list[Assessment]:
        """Assess each setting on the held-out examples of these splits together."""
        corpora = self.corpus.splits()
        examples = [example for split in splits for example in corpora[split].valid]
        by_setting = zip(*(self.by_split[split] for split in splits), strict=True)
        return [self.answering.assess(np.concatenate(parts), examples) for parts in by_setting]

    def _best(self, splits: Sequence[int]) -> tuple[int, Assessment]:
        found, examples = self.assessments(splits), sum(len(self.by_split[n][0]) for n in splits)
        setting = best_of(found, self.answering.metric, examples)
        return setting, found[setting]

    def _out_of_fold(self) -> Output:
        """Answer each fold with the setting and the calibration that the other folds choose.

        Those that ship are chosen on all folds, and would flatter the model on the same examples.
        """
        folds, answers = range(self.corpus.folds), []
        for fold in folds:
            setting, found = self._best([other for other in folds if other != fold])
            answers.append(
                self.answering.answers(self.by_split[fold][setting], found["calibration"])
            )
        places = self.places()
        lines = [line for output in answers for line in output.lines]
        sure = [output.confidence for output in answers if output.confidence is not None]
        return Output(
            [lines[place] for place in places],
            confidence=np.concatenate(sure)[places] if sure else None,
        )

    def places(self) -> np.ndarray:
        """Return where each training example stands when the folds follow one another."""
        return np.argsort(np.argsort(self.corpus.fold_of, kind="stable"))
