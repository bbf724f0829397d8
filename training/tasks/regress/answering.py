"""A regression model's outputs, which are its values in the data's units."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge

from savedmodels.systems import Output
from savedmodels.tasks.regress.scoring import as_value
from training.tasks.answering import Calibration, Linear, LinearAnswering
from training.tasks.term_model import Outputs
from zoo import Regressor
from zoo.engine.distillation import ANSWER_SHARE, blended
from zoo_io.tables.cells import Example


class ValueAnswering(LinearAnswering):
    strengths = (0.01, 0.1, 1, 10)

    @functools.cached_property
    def _variance(self) -> float:
        return float(self.corpus.values().var()) or 1.0

    def outputs(self, model: Regressor, inputs: Sequence[Example]) -> np.ndarray:
        standardized = np.asarray(model.read_out(inputs).logits, float)
        return model.options.mean + model.options.deviation * standardized

    def answers(self, outputs: np.ndarray, calibration: Calibration) -> Output:
        return Output([repr(as_value(value)) for value in outputs[:, 0].astype(np.float32)])

    def losses(
        self, outputs: np.ndarray, calibration: Calibration, examples: Sequence[Example]
    ) -> np.ndarray:
        """Return the squared errors, as shares of the training values' variance."""
        return np.asarray((outputs[:, 0] - _values(examples)) ** 2 / self._variance)

    def least_doubt(self, losses: np.ndarray) -> float:
        """Every prediction differs a little, so only errors of over twice the RMSE count."""
        return 2 * super().least_doubt(losses)

    def taught(self, output: Any, answer: Any | None) -> float:
        return float(output[0] if answer is None else blended(answer, output[0], ANSWER_SHARE))

    def constant(self, examples: Sequence[Example]) -> np.ndarray:
        return _values(examples).mean(keepdims=True)

    def fit_linear(self, inputs: Any, examples: Sequence[Example], strength: float) -> Linear:
        """Fit a ridge regression."""
        ridge = Ridge(1 / strength).fit(inputs, _values(examples))
        return Linear(ridge.coef_[:, None], np.array([ridge.intercept_]))

    def served(self, calibration: Calibration) -> Callable[[Any], Outputs]:
        return lambda outputs: {"value": outputs[:, 0]}

    def set_head(self, model: Regressor, linear: Linear) -> None:
        mean, deviation = model.options.mean, model.options.deviation
        model.readout.set_linear_head(linear.kernel / deviation, (linear.bias - mean) / deviation)


def _values(examples: Sequence[Example]) -> np.ndarray:
    return np.array([example[-1] for example in examples], float)
