"""Running a forecaster's export, on a test set's windows or on the end of a user's series."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from savedmodels.exported import Exported
from savedmodels.forecasts import Windows, as_lines
from savedmodels.systems import Output
from savedmodels.table_formats import inert
from zoo.data.lines import PathLike
from zoo.data.series import continued, last_values
from zoo.errors import InputError


def predict_series(model: Exported, series: pd.DataFrame, path: PathLike) -> str:
    """The rows that follow the last one, with the table's delimiter and decimal mark."""
    history = last_values(series, model.description["limits"]["history"], path)[None]
    future = continued(series, model.run("serving_default", history=history)["forecast"][0])
    names = [inert(name) for name in (future.index.name, *future.columns)]
    return str(future.to_csv(header=names[1:], index_label=names[0], **series.attrs.get("csv", {})))


def forecast_windows(model: Exported, test: Windows) -> Output:
    history = test.histories(model.description["limits"]["history"])
    return Output(as_lines(model.run("serving_default", history=history)["forecast"]))


def windows_for(test: PathLike, series: Any, described: Sequence[Mapping[str, Any]]) -> Windows:
    """All that fit, after the rows that the model with the longest history needs."""
    if len({(*one["series"], one["limits"]["horizon"]) for one in described}) != 1:
        raise InputError("give one export or more that forecast the same series and horizon.")
    first, horizon = (
        max(one["limits"][key] for one in described) for key in ("history", "horizon")
    )
    if len(series) < first + horizon:
        raise InputError(
            f"{test} is too short for its windows: it has {len(series):,} steps, and one window "
            f"needs {first:,} before the {horizon:,} that are forecast. Add earlier rows."
        )
    return Windows.from_row(Path(test).name, series, first, horizon)
