"""Scoring regression models, which give a text or a pair of texts a number."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from savedmodels.metrics.base import Scorer
from savedmodels.metrics.numbers import MAE, RMSE, MeanError
from savedmodels.report.task_report import ExampleView, TaskReport
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.foreign import Outputs, single_output
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import TERM_BASELINES, Details, TaskScoring
from savedmodels.tasks.predicting import Inputs, NewColumns, Places
from savedmodels.tasks.regress import charts
from savedmodels.tasks.regress.correlations import PEARSON, SPEARMAN, Pearson, Spearman
from savedmodels.tasks.regress.reading import RegressColumns, read_values, values_of_lines
from zoo_io.columns import Columns
from zoo_io.features import LARGEST
from zoo_io.tables.cells import Example, as_text
from zoo_io.tables.table import FileSettings, Table
from zoo_io.tables.writing import with_new_columns
from zoo_io.text.lines import PathLike


class RegressReport(TaskReport):
    numeric = True

    def example_view(self, test: TestSet, outputs: Sequence[Output], line: int) -> ExampleView:
        said, right = [output.lines[line] for output in outputs], test.references[line]
        errors = [float(value) - float(right) for value in said]
        scores = [
            -float(f"{abs(error):.4g}") if math.isfinite(error) else -LARGEST for error in errors
        ]
        return ExampleView([right], said, scores, [f"error {error:+.3g}" for error in errors])

    def shown_answer(self, answer: str) -> str:
        return f"{float(answer):.7g}"

    def disagreement(self, answers: Sequence[str]) -> float:
        return float(np.ptp(np.array(answers, float)))


class RegressScoring(TaskScoring[TestSet]):
    name = "regress"
    ColumnKeys = RegressColumns
    metrics = (RMSE, MAE, SPEARMAN, PEARSON)
    report = RegressReport(Path(__file__).with_name("report.html"), charts)
    baselines = ("mean", *TERM_BASELINES)

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        return read_values(path, columns, settings)

    def read_answers(self, path: PathLike, test: TestSet, encoding: str | None) -> list[str]:
        return values_of_lines(super().read_answers(path, test, encoding), path)

    def adapt_outputs(self, outputs: Outputs, labels: Sequence[str], test: TestSet) -> Outputs:
        return single_output(outputs, "value", is_text=False)

    def answer(self, model: Exported, test: TestSet) -> Output:
        return Output([repr(as_value(outputs["value"])) for outputs in model.serve(test)])

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        errors: dict[str, Scorer] = {"rmse": MeanError(2), "mae": MeanError(1)}
        return errors | {"spearman": Spearman(), "pearson": Pearson()}

    def why_blind(self, metric: str, references: Sequence[str]) -> str | None:
        if self.metric(metric) in (RMSE, MAE) or len(set(references)) > 1:
            return None
        return "All true values are equal, so no correlation can be measured. Read RMSE or MAE."

    def details(self, test: TestSet, output: Output) -> Details:
        errors = np.array(output.lines, float) - np.array(test.references, float)
        return {"mean_error": float(errors.mean())}

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        outputs = model.call("serving_default", *inputs)
        return {"predicted_value": [as_value(found["value"]) for found in outputs]}

    def predict_table(
        self, model: Exported, table: Table, columns: Columns, decoding: Decoding | None = None
    ) -> str:
        """Values get a decimal comma if the training table had it, and this one has semicolons."""
        rows, inputs = self.inputs_of_table(model, table, columns)
        new = self.answer_inputs(model, inputs, Places(str(table.path), "row", rows), decoding)
        has_comma = isinstance(columns, RegressColumns) and columns.decimal_mark == ","
        if has_comma and table.delimiter == ";":
            new = {
                name: [as_text(value).replace(".", ",") for value in values]
                for name, values in new.items()
            }
        return with_new_columns(table, rows, new)


def as_value(value: np.float32) -> float:
    """Return the shortest decimal number that stands for this float32, such as 0.1."""
    return float(str(value))
