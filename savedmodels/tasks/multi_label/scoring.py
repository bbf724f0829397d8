"""Scoring models that give a text any number of labels. An answer is a sorted list in JSON."""

import dataclasses
import itertools
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels.metrics.base import POINTS, Metric, Scorer
from savedmodels.metrics.labels import MACRO_F1, Accuracy
from savedmodels.report.task_report import ExampleView, TaskReport, line_scores
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.evaluation_files import EvaluationFiles
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.foreign import (
    Outputs,
    as_probabilities,
    check_width,
    find_output,
    missing_output,
)
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import TERM_BASELINES, Details, TaskScoring
from savedmodels.tasks.labels import (
    FASTTEXT_PREFIX,
    check_known_labels,
    check_some_label_is_known,
    spellings_like,
)
from savedmodels.tasks.multi_label.label_lists import (
    all_labels,
    as_line,
    labels_of,
    labels_of_cell,
    learn_separators,
    respelt_lines,
)
from savedmodels.tasks.multi_label.metrics import LabelSetMacroF1, MicroF1, precision_and_recall
from savedmodels.tasks.multi_label.reading import MultiLabelColumns, read_label_lists
from savedmodels.tasks.predicting import Inputs, NewColumns, probability_columns
from zoo_io.columns import Columns
from zoo_io.tables.cells import Example
from zoo_io.tables.table import FileSettings
from zoo_io.text.lines import PathLike
from zoo_io.wording import listed

EMPTY_LIST = "(no label)"

log = logging.getLogger(__name__)


class MultiLabelReport(TaskReport):
    def label_pairs(self, answer: str, reference: str) -> Iterable[tuple[str, str]]:
        said = labels_of(answer)
        return [(label, label if label in said else EMPTY_LIST) for label in labels_of(reference)]

    def example_view(self, test: TestSet, outputs: Sequence[Output], line: int) -> ExampleView:
        said, right = [output.lines[line] for output in outputs], test.references[line]
        f1 = zip(said, line_scores(MicroF1(), said, right), strict=True)
        scores = [100 if answer == right else score for answer, score in f1]  # Both may be empty.
        shown = [self.shown_answer(answer) for answer in (right, *said)]
        return ExampleView(shown[:1], shown[1:], scores, [f"{score} F1" for score in scores])

    def shown_answer(self, answer: str) -> str:
        return " · ".join(labels_of(answer)) or EMPTY_LIST


class MultiLabelScoring(TaskScoring[TestSet]):
    name = "multi-label"
    ColumnKeys = MultiLabelColumns
    metrics = (
        MACRO_F1,
        Metric("micro_f1", "Micro-F1", POINTS),
        Metric("exact_match", "Exact match", POINTS, percent=True),
    )
    report = MultiLabelReport(Path(__file__).with_name("report.html"))
    baselines = ("majority", *TERM_BASELINES)

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        return read_label_lists(path, columns, settings)

    def read_test(self, files: EvaluationFiles) -> tuple[TestSet, Sequence[Example]]:
        """The labels are spelt as the exports have them."""
        if "labels" in files.given_columns:  # Other columns may be written in another way.
            unlearnt = dict.fromkeys({"flags", "separators"} - files.given_columns.keys())
            files = dataclasses.replace(files, columns=files.columns.model_copy(update=unlearnt))
        test, _ = super().read_test(files)
        known = [label for export in files.descriptions for label in export["labels"]]
        test = dataclasses.replace(
            test, references=respelt_lines(test.references, known, files.test)
        )
        return test, test.examples()

    def check_export(self, test: TestSet, description: Mapping[str, Any], path: Path) -> None:
        check_known_labels(all_labels(test.references), description["labels"], test.name, path)

    def read_answers(self, path: PathLike, test: TestSet, encoding: str | None) -> list[str]:
        """Each line is a list or delimited names. An empty line gives no label."""
        lines, tested = (
            super().read_answers(path, test, encoding),
            sorted(set(all_labels(test.references))),
        )
        if not any(label.startswith(FASTTEXT_PREFIX) for label in tested):
            lines = [line.replace(FASTTEXT_PREFIX, "|") for line in lines]
        # A line of one label may hold a comma or a space, which is then no separator.
        keys = set(map(str.casefold, tested))
        separators = learn_separators([*lines, *tested])
        lists = (
            [line.strip()] if line.strip().casefold() in keys else labels_of_cell(line, separators)
            for line in lines
        )
        answers = respelt_lines(list(map(as_line, lists)), tested, path)
        check_some_label_is_known(all_labels(answers), tested, path)
        if unknown := sorted(set(all_labels(answers)).difference(tested)):
            log.warning(f"{path}: the test set has no {listed('label', [*map(repr, unknown)])}.")
        return answers

    def adapt_outputs(self, outputs: Outputs, labels: Sequence[str], test: TestSet) -> Outputs:
        scores = outputs.get("chosen", find_output(outputs, "probabilities", is_text=False))
        if scores is None:
            raise missing_output(outputs, "`chosen` or `probabilities`")
        check_width(scores, labels)
        return {"chosen": as_probabilities(scores.astype(float)) >= 0.5}

    def answer(self, model: Exported, test: TestSet) -> Output:
        labels = model.description["labels"]
        spelling = spellings_like(labels, all_labels(test.references), labels)
        spelt = [spelling[label] for label in labels]
        return Output(
            [as_line(itertools.compress(spelt, outputs["chosen"])) for outputs in model.serve(test)]
        )

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        macro = LabelSetMacroF1(all_labels({*references, *outputs}))
        return {"f1": macro, "micro_f1": MicroF1(), "exact_match": Accuracy()}

    def why_blind(self, metric: str, references: Sequence[str]) -> str | None:
        if metric == "exact_match" or any(map(labels_of, references)):
            return None
        return "F1 is 0 for every model, since no example has a label. Read exact match."

    def details(self, test: TestSet, output: Output) -> Details:
        return precision_and_recall(output.lines, test.references)

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        outputs, labels = model.call("serving_default", *inputs), model.description["labels"]
        chosen = [list(itertools.compress(labels, found["chosen"])) for found in outputs]
        return {"predicted_labels": chosen, **probability_columns(outputs, labels)}
