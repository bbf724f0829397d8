"""Running a forecaster's export, on a test set's windows or on the end of a user's series."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from savedmodels.runtime.exported import Exported
from savedmodels.systems import Output
from savedmodels.tasks.forecast.windows import ForecastWindows, as_lines
from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.series.reading import following_times, last_values, read_series
from zoo_io.series.steps import Step
from zoo_io.tables.table import FileSettings
from zoo_io.tables.writing import inert
from zoo_io.text.lines import PathLike

SPREAD_DIGITS = 7  # A network computes changes in float32, which has about so many.
MOST_DIGITS = 15  # of float64


def following_rows(model: Exported, series: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    """Return the forecast from the last row on, by its times."""
    limits = model.description["limits"]
    history = last_values(series, limits["history"], path)
    times = following_times(series, limits["horizon"], _trained_step(model.description), path)
    (forecast,) = _forecast(model, history[None])
    if forecast.dtype == np.float64:
        forecast = _without_noise(forecast, history)
    return pd.DataFrame(forecast, times, series.columns)


def predict_series(model: Exported, series: pd.DataFrame, path: PathLike) -> str:
    """Return the rows that follow the last one, with the table's delimiter and decimal mark."""
    future = following_rows(model, series, path)
    names = [inert(name) for name in (future.index.name, *future.columns)]
    return str(future.to_csv(header=names[1:], index_label=names[0], **series.attrs.get("csv", {})))


def forecast_windows(model: Exported, test: ForecastWindows) -> Output:
    history = test.histories(model.description["limits"]["history"])
    return Output(as_lines(_forecast(model, history)))


def attention_on_windows(model: Exported, test: ForecastWindows) -> AttentionMaps:
    """Return the maps of the windows that a report shows; none for a model without attention."""
    if not model.offers("attention"):
        return AttentionMaps()
    history = test.picked(test.attention_lines()).histories(model.description["limits"]["history"])
    return AttentionMaps.from_signature(_run(model, "attention_float64", "attention", history))


def windows_for(
    test: PathLike, series: Any, described: Sequence[Mapping[str, Any]]
) -> ForecastWindows:
    """Return all windows that fit, after the rows that the longest history needs."""
    if len({(*one["series"], one["limits"]["horizon"]) for one in described}) != 1:
        raise InputError("give one export or more that forecast the same series and horizon.")
    for step in filter(None, map(_trained_step, described)):
        step.in_times(series.index, test)
    first, horizon = (
        max(one["limits"][key] for one in described) for key in ("history", "horizon")
    )
    if len(series) < first + horizon:
        raise InputError(
            f"{test} is too short for its windows: it has {len(series):,} steps, and one window "
            f"needs {first:,} before the {horizon:,} that are forecast. Add earlier rows."
        )
    return ForecastWindows.from_row(Path(test).name, series, first, horizon)


def _trained_step(description: Mapping[str, Any]) -> Step | None:
    return Step(**description["step"]) if description.get("step") else None


def _forecast(model: Exported, history: np.ndarray) -> np.ndarray:
    return _run(model, "forecast_float64", "serving_default", history)["forecast"]


def _run(model: Exported, exact: str, rounded: str, history: np.ndarray) -> dict[str, np.ndarray]:
    """Call the signature in float64, or else the one in float32: older exports have no other."""
    if model.offers(exact):
        return model.run(exact, history=history)
    return model.run(rounded, history=history.astype(np.float32))


def _without_noise(forecast: np.ndarray, history: np.ndarray) -> np.ndarray:
    """Round each series of a forecast [steps, series] to seven digits of the range it moves in."""
    values = np.concatenate([history, forecast])
    size, spread = np.abs(values).max(0), np.ptp(values, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):  # A constant series keeps all digits.
        digits = np.fmin(SPREAD_DIGITS + np.ceil(np.log10(size / spread)), MOST_DIGITS).astype(int)
    return np.vectorize(lambda value, count: float(f"{value:.{count}g}"))(forecast, digits)


def read_series_columns(path: PathLike, columns: Columns, settings: FileSettings) -> pd.DataFrame:
    """Return a table's series, by their times."""
    return read_series(
        path,
        (columns.time or ["time"])[0],
        columns.value or ["value"],
        sheet=settings.sheet,
        encoding=settings.encoding,
        decimal_marks=columns.decimal_marks,
    )
