"""How a model's raw outputs become answers: what folds, calibration and students need of a task."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from savedmodels.systems import Output
from savedmodels.tasks.registry import SCORING
from training.data.corpus import Corpus
from zoo_io.tables.cells import Example

if TYPE_CHECKING:
    from training.tasks.term_model import Outputs

Calibration = dict[str, Any]  # what held-out outputs decide, such as a temperature; JSON holds it
Assessment = dict[str, Any]  # a `score`, its `merit`, the `loss`, and a `calibration` with its loss

UNSCALED = {"temperature": 1.0, "logit_offset": 0.0}


class Answering(abc.ABC):
    """The outputs are an array with a row for each example. By default they are the answers.

    `labels` names their columns, if the task has labels.
    """

    whole_words: ClassVar[bool] = False  # whether only spaces may divide a text

    def __init__(
        self,
        corpus: Corpus,
        metric: str,
        labels: Sequence[str] | None = None,
        class_weight: str | None = None,
    ) -> None:
        self.corpus: Any = corpus
        self.scoring, self.class_weight = SCORING[corpus.task], class_weight
        self.metric = self.scoring.metric(metric)
        self.labels = list(getattr(corpus, "labels", ()) if labels is None else labels)

    @abc.abstractmethod
    def outputs(self, model: Any, inputs: Sequence[Example]) -> np.ndarray:
        """Return the model's outputs for examples without their answers, before any calibration."""

    def calibrate(self, outputs: np.ndarray, examples: Sequence[Example]) -> Calibration:
        """Decide all that is left to held-out examples."""
        return {}

    def apply(self, model: Any, calibration: Calibration) -> None:  # noqa: B027
        """Make the calibration a part of the model, and so of its exports."""

    def answers(self, outputs: np.ndarray, calibration: Calibration) -> Output:
        return Output([str(line) for line in outputs])

    def losses(
        self, outputs: np.ndarray, calibration: Calibration, examples: Sequence[Example]
    ) -> np.ndarray:
        """Return each example's loss. An empty calibration leaves the outputs as they are."""
        return np.zeros(len(examples))

    def assess(self, outputs: np.ndarray, examples: Sequence[Example]) -> Assessment:
        """Calibrate and score the outputs for held-out examples."""
        if outputs.dtype.kind == "f" and not np.isfinite(outputs).all():
            return {"loss": np.nan, "score": np.nan, "merit": np.nan, "calibration": {}}
        calibration, right = self.calibrate(outputs, examples), [row[-1] for row in examples]
        lines = self.answers(outputs, calibration).lines
        score = self.scoring.score(self.metric.name, lines, right)
        return {
            "loss": _mean(self.losses(outputs, {}, examples)),
            "score": score,
            "merit": self.metric.merit(score),
            "calibration": calibration,
            "calibrated_loss": _mean(self.losses(outputs, calibration, examples)),
        }

    def teacher_outputs(self, teacher: Any, inputs: Sequence[Example]) -> list[Any]:
        """Return what a student learns for each input, as JSON can hold it."""
        return list(self.outputs(teacher, inputs).tolist())

    def inherited(self, calibration: Calibration) -> Calibration:
        """Return a student's calibration from its teacher's. What it learns is scaled already."""
        return {key: UNSCALED.get(key, value) for key, value in calibration.items()}

    def taught(self, output: Any, answer: Any | None) -> Any:
        """Return what stands in a student's example, from the teacher's output and the answer."""
        return output


def _mean(losses: np.ndarray) -> float:
    """An answer that the model cannot give has an infinite loss, and does not count."""
    possible = losses[np.isfinite(losses)]
    return float(possible.mean()) if len(possible) else 0.0


class Linear(NamedTuple):
    """outputs = inputs · kernel + bias"""

    kernel: np.ndarray
    bias: np.ndarray

    def __call__(self, inputs: Any) -> np.ndarray:
        return np.asarray(inputs @ self.kernel + self.bias)


class LinearAnswering(Answering):
    """For a task whose outputs are logits or values, so that a linear model can give them too."""

    strengths: ClassVar[Sequence[float]] = (1, 10, 100)  # scikit-learn's C: 1 / the penalty

    def outputs(self, model: Any, inputs: Sequence[Example]) -> np.ndarray:
        logits = model.read_out(inputs).logits
        return np.asarray(logits[:, [model.labels.index(label) for label in self.labels]], float)

    @abc.abstractmethod
    def constant(self, examples: Sequence[Example]) -> np.ndarray:
        """Return the one row of outputs that suits these training examples best."""

    @abc.abstractmethod
    def fit_linear(self, inputs: Any, examples: Sequence[Example], strength: float) -> Linear:
        """Fit a linear model on a dense or sparse matrix that has a row for each example."""

    @abc.abstractmethod
    def served(self, calibration: Calibration) -> Callable[[Any], Outputs]:
        """Return the function from a baseline's outputs to those of its `serving_default`."""

    def set_head(self, model: Any, linear: Linear) -> None:
        model.readout.set_linear_head(*linear)

    def start_fine_tuning(
        self, model: Any, vectors: np.ndarray, examples: Sequence[Example]
    ) -> None:
        """Give a model what it needs of its frozen encoder's vectors, besides a head."""

    def least_doubt(self, losses: np.ndarray) -> float:
        """Return the loss above which another answer than the given one casts doubt on it.

        A weak model differs from most answers, so only those count that it finds unusual.
        """
        return 2 * _mean(losses)

    def classes(self, examples: Sequence[Example]) -> np.ndarray | None:
        """Return each example's class as a number, if every example has exactly one."""
        return None
