"""A recipe's time series, split by time."""

import dataclasses
import logging
from typing import Any

import pandas as pd

from savedmodels.systems import TestSet
from savedmodels.tasks.forecast.running import read_series_columns
from savedmodels.tasks.forecast.windows import ForecastWindows
from training.data.corpus import Corpus, digest
from training.recipe.schema import Data
from zoo_io.errors import InputError
from zoo_io.options import Count, Options
from zoo_io.series.reading import check_steps
from zoo_io.series.steps import step_of
from zoo_io.series.times import spelt

SHARES = {"test": 0.2, "valid": 0.1}  # of the training rows, where they are split off

log = logging.getLogger(__name__)


class ForecastLengths(Options):
    history: Count
    horizon: Count
    season: Count | None = None  # null: from the step between times


@dataclasses.dataclass(frozen=True, kw_only=True)
class SeriesCorpus(Corpus):
    """`train` is the past: all that weights and scales are fitted on."""

    train: pd.DataFrame
    tests: list[ForecastWindows]
    valid_set: ForecastWindows
    forecast: ForecastLengths  # with its season

    def digests(self) -> dict[str, str]:
        parts = {"train": self.train, "valid": self.valid_set.series, "test": self.tests[0].series}
        return {name: digest([list(one), *one.to_numpy().tolist()]) for name, one in parts.items()}

    def count_seen(self, test: TestSet) -> int:
        return 0  # The parts follow each other in time.


def load_series(data: Data, forecast: ForecastLengths) -> SeriesCorpus:
    """Read the files of `data`, whose patterns and catalogue name have been resolved."""
    columns = data.columns
    frames: dict[str, list[pd.DataFrame]] = {"train": [], "valid": [], "test": []}
    mark = None  # The first file that shows its decimal mark speaks for those that do not.
    for part, read in frames.items():
        for files in getattr(data, part):
            marked = columns.with_decimal_marks(dict.fromkeys(columns.value or ["value"], mark))
            read.append(read_series_columns(files.file, marked, data.settings(files)))
            mark = mark or read[-1].attrs["decimal_mark"]
    series, sizes = _joined(frames), {part: sum(map(len, one)) for part, one in frames.items()}
    series.attrs = {"decimal_mark": mark}
    if sizes["valid"] and not sizes["test"]:
        raise InputError("data: `test` must follow `valid` in time. Give both, or `test` alone.")
    given = sizes["train"]
    for part, share in SHARES.items():
        if not sizes[part]:
            sizes[part] = max(round(share * given), forecast.horizon)
            sizes["train"] -= sizes[part]
            log.warning(f"data has no `{part}`, so {sizes[part]:,} steps were split off the end.")
    _check_lengths(sizes, forecast)
    season = forecast.season or usual_season(series.index)
    if season > sizes["train"]:
        raise InputError(
            f"forecast.season: {season:,} steps are more than the {sizes['train']:,} to train on. "
            "Give more rows, or a shorter season; 1 is none."
        )

    past, known = sizes["train"], sizes["train"] + sizes["valid"]
    valid = ForecastWindows.from_row("valid", series.iloc[:known], past, forecast.horizon)
    return SeriesCorpus(
        "forecast",
        train=series.iloc[:past],
        valid=list(zip(valid.sources, valid.references, strict=True)),
        tests=[ForecastWindows.from_row("test", series, known, forecast.horizon)],
        made={},
        columns=data.columns,
        valid_set=valid,
        forecast=forecast.model_copy(update={"season": season}),
    )


def _joined(frames: dict[str, list[pd.DataFrame]]) -> pd.DataFrame:
    """Join the files of all parts, which must be stretches of one series."""
    parts = [(part, frame) for part in frames for frame in frames[part]]
    kinds = {frame.index.dtype.kind + str(getattr(frame.index, "tz", "")) for _, frame in parts}
    if len(kinds) > 1:
        raise InputError("data: its files do not give their times alike. Use one kind in all.")
    ordered = sorted(parts, key=lambda one: one[1].index[0])
    if [part for part, _ in ordered] != [part for part, _ in parts]:
        raise InputError("data: `train`, `valid` and `test` must follow each other in time.")
    series = pd.concat([frame for _, frame in ordered])
    order = series.index.argsort(kind="stable")
    places = [f"`{part}`" for part, frame in ordered for _ in range(len(frame))]
    check_steps(series.index[order], "data", [places[index] for index in order])
    return series


def _check_lengths(sizes: dict[str, int], forecast: ForecastLengths) -> None:
    for part, size in sizes.items():
        needed = forecast.horizon + forecast.history * (part == "train")
        if size < needed:
            raise InputError(
                f"data: the series is too short for its windows. `{part}` has {max(size, 0):,} of "
                f"its {sum(sizes.values()):,} steps, and one window needs {needed:,}. Give more "
                "rows, or shorten `forecast.history` or `forecast.horizon`."
            )


def usual_season(times: Any) -> int:
    """Return the steps in a cycle: a day of shorter steps, a week of days, or else a year."""
    if not isinstance(times, pd.DatetimeIndex):
        return 1
    step = step_of(times)
    days = (times[0] + step - times[0]) / pd.Timedelta(days=1)
    season = 5 if isinstance(step, pd.offsets.BDay) else 7 if days == 1 else None
    season = season or max(round((1 if days < 1 else 365) / days), 1)
    log.info(f"From {' to '.join(spelt(times[:2]))} is one step, so the season is {season}.")
    return season
