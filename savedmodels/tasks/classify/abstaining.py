"""`zoo predict --threshold`: a classifier that gives no label where it is not sure enough."""

import logging
from collections.abc import Iterator

from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.prediction_job import PredictionJob
from savedmodels.tasks.predicting import Inputs, NewColumns, Places, TaskPrediction
from zoo_io.errors import InputError

log = logging.getLogger(__name__)


class AbstainingPrediction(TaskPrediction):
    """Empties each label whose probability, as the table shows it, is below the threshold."""

    def __init__(self, classifier: TaskPrediction, threshold: float) -> None:
        if not 0 <= threshold <= 1:
            raise InputError(
                f"--threshold is a probability from 0 to 1, such as 0.9, but it is {threshold:g}."
            )
        self._classifier, self._threshold = classifier, threshold
        self._texts = self._abstentions = 0

    def predict(self, job: PredictionJob) -> Iterator[bytes]:
        self._texts = self._abstentions = 0
        yield from super().predict(job)
        log.warning(
            f"The model abstained on {self._abstentions:,} of {self._texts:,} "
            f"text{'s' * (self._texts != 1)}, where no label has a probability of at least "
            f"{self._threshold:.12g}."
        )

    def answer_inputs(
        self, model: Exported, inputs: Inputs, places: Places, decoding: Decoding | None
    ) -> NewColumns:
        new = self._classifier.answer_inputs(model, inputs, places, decoding)
        labels, *probabilities = new.values()
        for row, label in enumerate(labels):
            if label is None:  # The row has no text.
                continue
            self._texts += 1
            if max(column[row] for column in probabilities) < self._threshold:
                labels[row] = None
                self._abstentions += 1
        return new
