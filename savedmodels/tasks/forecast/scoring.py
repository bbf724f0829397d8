"""Scoring forecasts. An answer is a line with the values of one window."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path

from savedmodels.metrics.base import Scorer
from savedmodels.metrics.numbers import MAE, RMSE
from savedmodels.report.task_report import AttentionView, TaskReport
from savedmodels.runtime.columns import columns_to_read
from savedmodels.runtime.evaluation_files import EvaluationFiles
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.prediction_job import PredictionJob
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import Details, TaskScoring
from savedmodels.tasks.forecast import charts
from savedmodels.tasks.forecast.running import (
    attention_on_windows,
    forecast_windows,
    predict_series,
    read_series_columns,
    windows_for,
)
from savedmodels.tasks.forecast.windows import ForecastError, ForecastWindows, breakdown, respaced
from zoo_io.tables.cells import Example
from zoo_io.text.lines import PathLike


class ForecastReport(TaskReport):
    speed_heading = "Windows/s"

    def attention_view(self, test: ForecastWindows) -> AttentionView:
        examples = [(line + 1, test.sources[line]) for line in test.attention_lines()]
        axes = "past (columns) as it forecast each step (rows)"
        return AttentionView("cross", axes, examples, "Window", has_words=False)


class ForecastScoring(TaskScoring[ForecastWindows]):
    name = "forecast"
    metrics = (MAE, RMSE)
    report = ForecastReport(Path(__file__).with_name("report.html"), charts)
    unit = "windows"
    baselines = ("last-value", "seasonal-naive", "linear")

    def read_test(self, files: EvaluationFiles) -> tuple[TestSet, Sequence[Example]]:
        files.refuse_references()
        series = read_series_columns(files.test, files.columns, files.settings)
        test = windows_for(files.test, series, files.descriptions)
        return test, test.examples()

    def read_answers(
        self, path: PathLike, test: ForecastWindows, encoding: str | None
    ) -> list[str]:
        lines = zip(super().read_answers(path, test, encoding), test.references, strict=True)
        return [
            respaced(line, right, f"{path}, line {number}")
            for number, (line, right) in enumerate(lines, 1)
        ]

    def answer(self, model: Exported, test: ForecastWindows) -> Output:
        return forecast_windows(model, test)

    def with_exhibits(self, model: Exported, test: ForecastWindows, output: Output) -> Output:
        return dataclasses.replace(output, attention=attention_on_windows(model, test))

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        return {"mae": ForecastError(1), "rmse": ForecastError(2)}

    def details(self, test: ForecastWindows, output: Output) -> Details:
        return breakdown(test, output.lines)

    def remark_on_winner(self, name: str) -> str | None:
        is_baseline = name in self.baselines
        return "A baseline wins: no other model has a lower error." if is_baseline else None

    def reads_as_table(self, job: PredictionJob) -> bool:
        return True

    def predict_file(self, job: PredictionJob) -> str:
        """Return the rows that follow the table's last one."""
        columns = columns_to_read(self.ColumnKeys, [job.description], job.given_columns)
        series = read_series_columns(job.table_path, columns, job.settings)
        return predict_series(job.model, series, job.file)
