"""Telling whether a table holds time series, and drafting a recipe that forecasts them."""

from collections.abc import Iterator

import pandas as pd

from training.auto.table_columns import TableColumns
from training.auto.user_files import UserFiles
from training.tasks.drafting import Evidence, Guess, TaskDrafting, as_flow
from training.tasks.forecast.corpus import SeriesCorpus, usual_season
from zoo_io.series.reading import read_series


class ForecastDrafting(TaskDrafting):
    reads_tab_separated_text = True
    is_automatic = True
    models = (
        "gru: {architecture: rnn, cell: gru, width: 32, attention: additive}",
        "transformer: {architecture: transformer, width: 32, feed_forward: 64}",
    )

    def guesses_from_table(self, table: TableColumns) -> Iterator[Guess]:
        times, numbers = table.of_kind("time"), table.of_kind("number", "grade")
        if times and numbers:
            # A text that most rows lack is only a remark.
            has_text = any(2 * text.cells.count("") <= len(text.cells) for text in table.texts)
            evidence = Evidence.TIMES_BESIDE_TEXT if has_text else Evidence.TIMES_WITHOUT_TEXT
            values = [column.name for column in numbers]
            yield Guess(evidence, {"columns": {"time": times[0].name, "value": values}})

    def required_lines(self, files: UserFiles, guess: Guess) -> list[str]:
        time = guess.data.get("columns", {}).get("time", "time")
        times = read_series(files.first, time, [], sheet=files.sheet, encoding=files.encoding).index
        lengths = as_flow(_lengths_for(times))
        return [f"forecast: {lengths}  # rows read, rows forecast, and rows in a cycle"]

    def lines_for(self, corpus: SeriesCorpus) -> list[str]:
        return []


def _lengths_for(times: pd.Index) -> dict[str, int]:
    season = usual_season(times) if len(times) > 1 else 1
    season = season if season <= len(times) // 2 else 1
    horizon = max(min(season if 1 < season <= 24 else 4, len(times) // 30), 1)
    return {
        "history": max(min(4 * horizon, len(times) // 5), 1),
        "horizon": horizon,
        "season": season,
    }
