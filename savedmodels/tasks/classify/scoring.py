"""Scoring classifiers, which give a text or a pair of texts one label."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from savedmodels.metrics.base import Scorer
from savedmodels.metrics.labels import ACCURACY, MACRO_F1, Accuracy, MacroF1
from savedmodels.report.task_report import ExampleView, TaskReport
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.evaluation_files import EvaluationFiles
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.foreign import Outputs
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import TERM_BASELINES, Details, TaskScoring
from savedmodels.tasks.classify import charts, foreign
from savedmodels.tasks.classify.abstaining import AbstainingPrediction
from savedmodels.tasks.classify.calibration import calibration
from savedmodels.tasks.classify.coverage import (
    FEWEST_ANSWERS,
    coverage,
    threshold_sentences,
    threshold_table,
)
from savedmodels.tasks.labels import (
    check_known_labels,
    check_some_label_is_known,
    labels_like,
    recall_and_confusion,
    without_fasttext_prefix,
)
from savedmodels.tasks.predicting import Inputs, NewColumns, TaskPrediction, probability_columns
from zoo_io.columns import Columns
from zoo_io.tables.cells import Example
from zoo_io.tables.labelled import apart_by_case, read_with_labels, respelt
from zoo_io.tables.table import FileSettings
from zoo_io.text.lines import PathLike


class ClassifyReport(TaskReport):
    fewest_answers = FEWEST_ANSWERS
    threshold_table = staticmethod(threshold_table)

    def label_pairs(self, answer: str, reference: str) -> Iterable[tuple[str, str]]:
        return [(reference, answer)]

    def example_view(self, test: TestSet, outputs: Sequence[Output], line: int) -> ExampleView:
        confidences = (output.confidence for output in outputs)
        notes = ["" if sure is None else f"{round(100 * sure[line])}% sure" for sure in confidences]
        return super().example_view(test, outputs, line)._replace(notes=notes)


class ClassifyScoring(TaskScoring[TestSet]):
    name = "classify"
    metrics = (MACRO_F1, ACCURACY)
    report = ClassifyReport(Path(__file__).with_name("report.html"), charts)
    baselines = ("majority", *TERM_BASELINES)

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        """Labels are spelt as in the file, since only the training data shows which are one."""
        return read_with_labels(path, columns, settings)

    def read_test(self, files: EvaluationFiles) -> tuple[TestSet, Sequence[Example]]:
        """The test set is a table, or a file of texts with a file of their labels."""
        columns = files.columns
        files.refuse_references(allowed=0 if columns.text_pair or columns.features else 1)
        if files.references:
            source, examples = files.references[0], files.pairs(files.references[0], False)
        else:
            source, examples = files.test, read_with_labels(files.test, columns, files.settings)
        apart = (apart_by_case(export.get("labels", ())) for export in files.descriptions)
        examples = respelt(examples, list(itertools.chain(*apart)), source)
        return self.test_set(Path(files.test).name, examples, columns), examples

    def check_export(self, test: TestSet, description: Mapping[str, Any], path: Path) -> None:
        check_known_labels(test.references, description["labels"], test.name, path)

    def read_answers(self, path: PathLike, test: TestSet, encoding: str | None) -> list[str]:
        lines = without_fasttext_prefix(super().read_answers(path, test, encoding), test.references)
        labels = labels_like(lines, test.references)
        check_some_label_is_known(labels, test.references, path)
        return labels

    def adapt_outputs(self, outputs: Outputs, labels: Sequence[str], test: TestSet) -> Outputs:
        return foreign.adapt(outputs, labels, test.references)

    def answer(self, model: Exported, test: TestSet) -> Output:
        answers, confidence = [], []
        for outputs in model.serve(test):
            answers.append(outputs["label"].decode())
            if "probabilities" in outputs:
                confidence.append(outputs["probabilities"].max())
        labels = labels_like(answers, test.references, model.description["labels"])
        return Output(labels, confidence=np.array(confidence) if confidence else None)

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        return {"f1": MacroF1([*references, *outputs]), "accuracy": Accuracy()}

    def details(self, test: TestSet, output: Output) -> Details:
        found = recall_and_confusion(output.lines, test.references)
        if output.confidence is None:
            return found
        right = np.array(output.lines) == np.array(test.references)
        return found | calibration(output.confidence, right) | coverage(output.confidence, right)

    def card_notes(self, details: Mapping[str, Any]) -> list[str]:
        return threshold_sentences(details.get("thresholds", {}))

    def abstaining(self, threshold: float) -> TaskPrediction:
        return AbstainingPrediction(self, threshold)

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        outputs = model.call("serving_default", *inputs)
        labels = [found["label"].decode() for found in outputs]
        return {
            "predicted_label": labels,
            **probability_columns(outputs, model.description["labels"]),
        }
