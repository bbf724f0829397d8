"""The three forecasts that every other must beat. Each is a linear map."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from sklearn.linear_model import Ridge

from savedmodels.tasks.forecast.windows import as_values
from training.tasks.base import Baseline
from training.tasks.forecast.corpus import SeriesCorpus
from zoo.export.savedmodel import Signature, last_steps, traced
from zoo.tasks.forecast.signatures import with_float32
from zoo_io.series.reading import table_form

PENALTIES = (1e-5, 1e-3, 1e-2, 1e-1, 1)  # for each window; chosen on validation data


class LinearForecast(tf.Module):
    """forecast = history · kernel + bias, with kernel [series, history, horizon]."""

    def __init__(self, corpus: SeriesCorpus, kernel: np.ndarray, bias: Any = 0.0) -> None:
        self.kernel, self.bias = (tf.Variable(one, dtype=tf.float64) for one in (kernel, bias))
        self._history = kernel.shape[1]
        self._example = corpus.valid_set.picked([0]).histories(self._history)

    def __call__(self, history: tf.Tensor) -> dict[str, tf.Tensor]:
        history = last_steps(history, self._history)
        return {"forecast": tf.einsum("bts,sth->bhs", history, self.kernel) + self.bias}

    def signatures(self) -> dict[str, Signature]:
        history = tf.TensorSpec([None, None, self.kernel.shape[0]], tf.float64)
        exact = traced(self.__call__, history=history)
        rounded = {"history": np.float32(self._example)}
        return {
            "serving_default": Signature(with_float32(exact), rounded),
            "forecast_float64": Signature(exact, {"history": self._example}),
        }


def fit_baseline(name: str, corpus: SeriesCorpus, settings: Mapping[str, Any]) -> Baseline:
    if name == "linear":
        model = linear(corpus, settings["metric"])
    else:
        model = repeating(corpus, 1 if name == "last-value" else settings["season"])
    _, history, horizon = model.kernel.shape
    described = {
        "labels": None,
        "series": list(corpus.train.columns),
        **table_form(corpus.train),
        "limits": {"history": history, "horizon": horizon},
        "parameters": int(tf.size(model.kernel) + tf.size(model.bias)) if name == "linear" else 0,
    }
    return Baseline(model, model.signatures(), described)


def repeating(corpus: SeriesCorpus, season: int) -> LinearForecast:
    """Return the forecast that repeats the last `season` steps."""
    kernel = np.eye(season)[:, np.arange(corpus.forecast.horizon) % season]
    return LinearForecast(corpus, np.stack([kernel] * corpus.train.shape[1]))


def linear(corpus: SeriesCorpus, metric: str) -> LinearForecast:
    """Ridge regression of the change from the last value (Zeng et al. 2023).

    Validation chooses the penalty, whether series share the weights, and whether the level counts.
    """
    history, horizon = corpus.forecast.history, corpus.forecast.horizon
    values = corpus.train.to_numpy()
    mean, deviation = values.mean(0), np.where(np.ptp(values, axis=0) > 0, values.std(0), 1)
    scaled = (values - mean) / deviation
    windows = np.lib.stride_tricks.sliding_window_view(scaled, history + horizon, axis=0)

    def fitted(penalty: float, shared: bool, level: bool) -> LinearForecast:
        """`inputs` maps a history to its distances from the last value, and that value."""
        inputs = np.eye(history)
        inputs[-1] = -1
        inputs[-1, -1] = level
        groups = [windows.reshape(-1, history + horizon)] if shared else windows.swapaxes(0, 1)
        fits = [
            Ridge(penalty * len(one)).fit(
                one[:, :history] @ inputs, one[:, history:] - one[:, history - 1, None]
            )
            for one in groups
        ] * (len(mean) if shared else 1)
        kernel = np.stack([inputs @ one.coef_.reshape(horizon, history).T for one in fits])
        kernel[:, -1] += 1
        offsets = np.stack([one.intercept_.reshape(horizon) for one in fits], 1)
        return LinearForecast(corpus, kernel, offsets * deviation + mean * (1 - kernel.sum(1).T))

    known, truth = corpus.valid_set.histories(history), as_values(corpus.valid_set.references)

    def error(model: LinearForecast) -> float:
        errors = np.abs(model(known)["forecast"].numpy() - truth)
        return float(np.mean(errors ** (2 if metric == "rmse" else 1)))

    choices = itertools.product(PENALTIES, {True, len(mean) == 1}, (False, True))
    return min(itertools.starmap(fitted, choices), key=error)
