"""Scoring answers. A model's answer is its text, and a reference is `Answers` as JSON."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import pydantic

from savedmodels.metrics.base import POINTS, Metric, Scorer
from savedmodels.report.task_report import ExampleView, TaskReport, line_scores
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.answer.metrics import SquadScorer, exact_match, word_f1
from savedmodels.tasks.base import TaskScoring
from savedmodels.tasks.predicting import Inputs, NewColumns
from zoo_io.annotations.questions import Answers, read_questions
from zoo_io.columns import Columns, Names
from zoo_io.tables.cells import Example
from zoo_io.tables.table import FileSettings
from zoo_io.text.lines import PathLike

SURROUNDING = 120  # characters of the context that are shown on either side of a span
NO_ANSWER = "(no answer)"


class AnswerColumns(Columns):
    question: Names = []
    context: Names = []
    answer: Annotated[Names, pydantic.Field(max_length=1)] = []


class AnswerReport(TaskReport):
    speed_heading = "Questions/s"

    def example_view(self, test: TestSet, outputs: Sequence[Output], line: int) -> ExampleView:
        context, right = test.columns[1][line], Answers.from_json(test.references[line])
        rights = dict(zip(right.text, right.answer_start, strict=True)) or {"": -1}
        said = [output.lines[line] for output in outputs]
        spans = [(start, start + len(text)) for text, start in rights.items()]
        for output, text in zip(outputs, said, strict=True):
            found = context.find(text) if text else -1  # Another tool gives only the text.
            spans.append(output.spans[line] if output.spans else (found, found + len(text)))
        scores = line_scores(SquadScorer(word_f1), said, test.references[line])
        return ExampleView(
            [text or NO_ANSWER for text in rights],
            [text or NO_ANSWER for text in said],
            scores,
            [f"{score} F1" for score in scores],
            surroundings=[_around(context, *span) for span in spans],
        )


def _around(context: str, start: int, end: int) -> tuple[str, str] | None:
    if start < 0:
        return None
    first, last = max(start - SURROUNDING, 0), end + SURROUNDING
    return "…" * (first > 0) + context[first:start], context[end:last] + "…" * (last < len(context))


class AnswerScoring(TaskScoring[TestSet]):
    name = "answer"
    document_inputs = ("context",)
    ColumnKeys = AnswerColumns
    metrics = (
        Metric("f1", "F1", POINTS),
        Metric("exact_match", "Exact match", POINTS, percent=True),
    )
    report = AnswerReport()
    unit = "questions"
    keeps_outer_spaces = True

    def input_columns(self, columns: Columns) -> list[list[str]]:
        return [getattr(columns, name, None) or [name] for name in ("question", "context")]

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        question, context = self.input_columns(columns)
        answer = next(iter(getattr(columns, "answer", ())), None)
        sheet, encoding, _ = settings
        rows = read_questions(path, question, context, answer, sheet=sheet, encoding=encoding)
        return [(asked, passage, answers.as_json()) for asked, passage, answers in rows]

    def answer(self, model: Exported, test: TestSet) -> Output:
        found = list(model.serve(test))
        lines = [" ".join(row["answer"].decode().split()) for row in found]
        return Output(lines, spans=[(int(row["start"]), int(row["end"])) for row in found])

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        return {"f1": SquadScorer(word_f1), "exact_match": SquadScorer(exact_match)}

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        found = model.call("serving_default", *inputs)
        return {
            "predicted_answer": [row["answer"].decode() for row in found],
            "predicted_start": [int(row["start"]) for row in found],
            "predicted_end": [int(row["end"]) for row in found],
            "probability": [round(float(row["score"]), 6) for row in found],
        }
