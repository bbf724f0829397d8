"""Scoring constituency parsers. An answer is a tree in brackets."""

from collections.abc import Iterable, Sequence

from savedmodels.metrics.base import POINTS, Metric, Scorer
from savedmodels.metrics.text import BracketF1, CompleteMatch
from savedmodels.report.task_report import ExampleView, line_scores
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.foreign import Outputs, single_output
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import TaskScoring
from savedmodels.tasks.predicting import Inputs, NewColumns, written_texts
from savedmodels.tasks.writing_report import WritingReport
from zoo_io.annotations.trees import read_trees
from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example
from zoo_io.tables.table import FileSettings
from zoo_io.text.lines import PathLike


class ParseReport(WritingReport):
    def example_view(self, test: TestSet, outputs: Sequence[Output], line: int) -> ExampleView:
        said, right = [output.lines[line] for output in outputs], test.references[line]
        scores = line_scores(BracketF1(), said, right)
        return ExampleView([right], said, scores, [f"{score} F1" for score in scores])


class ParseScoring(TaskScoring[TestSet]):
    name = "parse"
    metrics = (
        Metric("f1", "Bracket F1", POINTS),
        Metric("exact_match", "Complete match", POINTS, percent=True),
    )
    report = ParseReport()
    unit = "sentences"
    cut_consequence = ": the other words hang under the root"

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        return read_trees(path, encoding=settings.encoding)

    def read_answers(self, path: PathLike, test: TestSet, encoding: str | None) -> list[str]:
        found = read_trees(path, encoding=encoding)
        if len(found) != len(test.sources):
            raise InputError(
                f"{path} has {len(found)} trees but the test set has {len(test.sources)}."
            )
        for number, ((words, _), right) in enumerate(zip(found, test.sources, strict=True), 1):
            if words != right:
                raise InputError(
                    f"{path}, tree {number}: its words are not those of the test set's."
                )
        return [tree for _, tree in found]

    def adapt_outputs(self, outputs: Outputs, labels: Sequence[str], test: TestSet) -> Outputs:
        return single_output(outputs, "text", is_text=True)

    def answer(self, model: Exported, test: TestSet) -> Output:
        return Output([outputs["text"].decode() for outputs in model.serve(test)])

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        return {"f1": BracketF1(), "exact_match": CompleteMatch()}

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        return {"tree": written_texts(model, inputs, decoding)}
