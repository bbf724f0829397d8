"""What a comparison needs to know of a task: its test sets, its metrics and its report."""

import abc
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from savedmodels.metrics.base import Metric, Scorer
from savedmodels.report.task_report import TaskReport
from savedmodels.runtime.evaluation_files import EvaluationFiles
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.foreign import Outputs
from savedmodels.systems import LONGEST_DOCUMENT, Output, TestSet
from savedmodels.tasks.predicting import TaskPrediction
from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.options import unknown
from zoo_io.tables.cells import Example
from zoo_io.tables.table import FileSettings
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import LineFile

# A linear model of words, and the same without the feature columns if the data has any.
TF_IDF, TF_IDF_TEXT_ONLY = TERM_BASELINES = "tf-idf", "tf-idf-text-only"

Tested = TypeVar("Tested", bound=TestSet)
Details = dict[str, Any]  # of a row in `results.json`


class SideScore(NamedTuple):
    """A score of something other than the answers, such as a translator's word alignments."""

    metric: str
    scorer: Scorer
    outputs: Sequence[str]
    references: Sequence[str]
    suffix: str  # of the file in `predictions/` that holds the outputs


class TaskScoring(TaskPrediction, Generic[Tested], abc.ABC):
    """Scores exports on a test set of the type `Tested`. Every answer is one line of text.

    A task writes `read_examples`, `answer`, `scorers` and `new_columns`. The other methods have
    defaults that suit a model which reads text.
    """

    metrics: ClassVar[Sequence[Metric]]  # the default first
    report: ClassVar[TaskReport] = TaskReport()
    unit: ClassVar[str] = "examples"  # what its test examples are called
    overlap_unit: ClassVar[str | None] = None  # what `TestSet.seen` counts, if not those
    baselines: ClassVar[Sequence[str]] = ()  # the names of the rows that training may add
    needs_the_model: ClassVar[bool] = False  # True if another tool's answers cannot be scored
    comparable_if: ClassVar[str] = ""  # says in words what `questions_asked` compares

    # Reading

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        """Return one file's examples as tuples of text, with the answer last.

        A task whose data is not text writes `read_test` instead.
        """
        raise NotImplementedError(f"the task {self.name} does not say how its files are read.")

    def test_set(self, name: str, examples: Sequence[Example], columns: Columns) -> TestSet:
        return TestSet.of(name, examples, columns.features)

    def read_test(self, files: EvaluationFiles) -> tuple[TestSet, Sequence[Example]]:
        """Return the test set of `zoo evaluate`, and the examples that identify it."""
        files.refuse_references()
        examples = list(self.read_examples(files.test, files.columns, files.settings))
        return self.test_set(Path(files.test).name, examples, files.columns), examples

    def check_export(self, test: Tested, description: Mapping[str, Any], path: Path) -> None:
        """Refuse an export that cannot answer this test set, or note what it will get wrong."""

    def read_answers(self, path: PathLike, test: Tested, encoding: str | None) -> list[str]:
        """Return another tool's answers, from a file with one line for each example."""
        file, count = LineFile.check(path, encoding), len(test.sources)
        if not file.last_text <= count <= file.lines:
            raise InputError(
                f"{path} has {file.lines} lines but the test set has {count}. "
                "It needs one answer for each line."
            )
        return list(file)[:count]

    # Running an export

    @abc.abstractmethod
    def answer(self, model: Exported, test: Tested) -> Output:
        """Return the export's answers. This call is what is timed."""

    def adapt_outputs(self, outputs: Outputs, labels: Sequence[str], test: TestSet) -> Outputs:
        """Turn the outputs of a SavedModel that the zoo did not write into those of an export."""
        raise InputError(f"the task {self.name} scores only the zoo's own exports.")

    def as_read_by(self, model: Exported, test: Tested) -> Tested:
        """Return the test set with only the inputs that this export reads."""
        return test

    def count_cuts(self, model: Exported, test: Tested) -> int:
        return model.warn_of_cuts(test.columns, test.name, consequence=self.cut_consequence)

    def with_exhibits(self, model: Exported, test: Tested, output: Output) -> Output:
        """Add what only the report shows, and is not timed: by default, attention maps."""
        if not model.reads_sentences:
            shown = test.picked(test.attention_lines())
            return dataclasses.replace(output, attention=model.attention(*shown.columns))
        lines = test.attention_lines(LONGEST_DOCUMENT)
        maps = zip(lines, model.attention(*test.picked(lines).columns), strict=True)
        documents = [(line, kinds["encoder"]) for line, kinds in maps]
        return dataclasses.replace(output, documents=documents)

    # Scoring

    @abc.abstractmethod
    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        """Return a scorer for each metric that applies to a test set.

        `references` are those of the whole test set, `more` holds any further ones, and `outputs`
        has every answer that will be scored.
        """

    def metric(self, name: str) -> Metric:
        for metric in self.metrics:
            if metric.name == name:
                return metric
        raise unknown("metric", name, (metric.name for metric in self.metrics))

    def deciding_metrics(self, references: Sequence[str]) -> list[str]:
        """Return the metrics that can decide a comparison on this test set, the default first."""
        applicable = self.scorers(references)
        return [
            metric.name for metric in self.metrics if metric.decides and metric.name in applicable
        ]

    def choose_metric(self, name: str | None, references: Sequence[str]) -> str:
        """Check that the metric applies to these references. For None, return the default."""
        possible = self.deciding_metrics(references)
        if name is not None and name not in possible:
            raise unknown("metric", name, possible)
        return name or possible[0]

    def why_blind(self, metric: str, references: Sequence[str]) -> str | None:
        """Explain why this metric cannot tell any models apart on these references, if so."""
        return None

    def score(self, metric: str, outputs: Sequence[str], references: Sequence[str]) -> float:
        return self.scorers(references, outputs)[metric].corpus_score(outputs, references)

    def side_scores(self, test: Tested, output: Output) -> list[SideScore]:
        return []

    def details(self, test: Tested, output: Output) -> Details | None:
        """Return where a model goes wrong, for `results.json` and the task's part of the report."""
        return None

    def card_notes(self, details: Mapping[str, Any]) -> list[str]:
        """Return paragraphs of Markdown that follow a test set's scores in a model card."""
        return []

    # The verdict

    def questions_asked(self, output: Output) -> tuple[str, ...]:
        """Return a key that is equal for models whose scores can be compared."""
        return ()

    def remark_on_winner(self, name: str) -> str | None:
        return None

    def warnings(self, test: Tested, details: Mapping[str, Mapping[str, Any]]) -> list[str]:
        """Return the warnings that follow from each model's `details`."""
        return []
