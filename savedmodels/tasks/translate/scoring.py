"""Scoring translators, by sacreBLEU's metrics and against any number of references."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import sacrebleu

from savedmodels.metrics.base import POINTS, Metric, Scorer
from savedmodels.metrics.text import AlignmentError
from savedmodels.metrics.translation import (
    ExactMatch,
    SacreScorer,
    bleu_tokenizer,
    make_bleu,
    real_references,
    too_short_for_bleu,
)
from savedmodels.report.task_report import PER_TOKEN_LOSS, ExampleView, TaskReport, line_scores
from savedmodels.results import Row
from savedmodels.runtime.evaluation_files import EvaluationFiles
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.foreign import Outputs, single_output
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import Details, SideScore, TaskScoring
from savedmodels.tasks.translate.faults import originals, ran_away, translation_faults
from savedmodels.tasks.translate.prediction import TranslatePrediction
from savedmodels.tasks.translate.reading import (
    check_evaluation_files,
    more_references,
    protected_pattern,
    read_table_pairs,
    trained_languages,
)
from savedmodels.tasks.translate.sourced_set import SourcedSet
from savedmodels.tasks.translate.warnings import output_warnings
from savedmodels.tasks.writing_report import WritingReport
from zoo_io.annotations.links import links_of
from zoo_io.columns import Columns
from zoo_io.documents.translations import TRANSLATIONS, read_translations
from zoo_io.tables.cells import Example
from zoo_io.tables.references import further_references
from zoo_io.tables.table import FileSettings, suffix
from zoo_io.text.lines import PathLike


class TranslateReport(WritingReport):
    loss_note = PER_TOKEN_LOSS

    def further_columns(self) -> Mapping[str, Callable[[Row], str]]:
        def lost(row: Row) -> str:
            details = row.details or {}
            return "{lost:,} of {placeholders:,}".format(**details) if "lost" in details else ""

        return {"Placeholders lost": lost}

    def example_view(self, test: TestSet, outputs: Sequence[Output], line: int) -> ExampleView:
        said = [output.lines[line] for output in outputs]
        right, *more = real_references(
            [file[line] for file in (test.references, *test.more_references)]
        )
        chrf = SacreScorer(sacrebleu.CHRF(), [[reference] * len(said) for reference in more])
        scores = line_scores(chrf, said, right)
        runaway = [ran_away(text, originals(test, line)) for text in said]
        return ExampleView(
            [right, *more], said, scores, [f"{score} chrF" for score in scores], runaway
        )


class TranslateScoring(TranslatePrediction, TaskScoring[TestSet]):
    metrics: ClassVar[Sequence[Metric]] = (
        Metric("bleu", "BLEU", POINTS),
        Metric("chrf", "chrF", POINTS),
        Metric("exact_match", "Exact match", POINTS, percent=True),
        Metric("aer", "Alignment error", POINTS._replace(direction=-1), decides=False),
    )
    report: ClassVar[TaskReport] = TranslateReport()
    unit = "lines"

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        if suffix(path) in TRANSLATIONS:
            return read_translations(path, settings.languages, encoding=settings.encoding)
        return read_table_pairs(path, columns, settings)

    def test_set(self, name: str, examples: Sequence[Example], columns: Columns) -> TestSet:
        if columns.sources:
            test: TestSet = SourcedSet.with_kinds(name, examples, columns.sources)
        else:
            test = TestSet.of(name, examples)
        more = further_references(examples, columns.references)
        return dataclasses.replace(test, more_references=more) if more else test

    def read_test(self, files: EvaluationFiles) -> tuple[TestSet, Sequence[Example]]:
        check_evaluation_files(files)
        if files.references:
            examples = files.pairs(files.references[0], keep_blank=True)
        else:
            languages = files.settings.languages or trained_languages(
                next(iter(files.descriptions), {})
            )
            settings = files.settings._replace(languages=languages)
            examples = list(self.read_examples(files.test, files.columns, settings))
        test = self.test_set(Path(files.test).name, examples, files.columns)
        pairs = zip(test.sources, test.references, strict=True)
        return dataclasses.replace(
            test,
            more_references=more_references(files, examples),
            links=links_of(pairs, files.links, files.settings.encoding) if files.links else None,
            placeholder=protected_pattern(files.descriptions),
        ), examples

    def as_read_by(self, model: Exported, test: TestSet) -> TestSet:
        if isinstance(test, SourcedSet):
            return dataclasses.replace(test, kinds=model.sources)
        return test

    def adapt_outputs(self, outputs: Outputs, labels: Sequence[str], test: TestSet) -> Outputs:
        return single_output(outputs, "text", is_text=True)

    def answer(self, model: Exported, test: TestSet) -> Output:
        return Output([outputs["text"].decode() for outputs in model.serve(test)])

    def with_exhibits(self, model: Exported, test: TestSet, output: Output) -> Output:
        output = super().with_exhibits(model, test, output)
        if test.links is None or not model.offers("align"):
            return output
        return dataclasses.replace(output, links=model.links(test.sources, test.references))

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        return {
            "bleu": SacreScorer(make_bleu(references), more),
            "chrf": SacreScorer(sacrebleu.CHRF(), more),
            "exact_match": ExactMatch(more),
        }

    def deciding_metrics(self, references: Sequence[str]) -> list[str]:
        names = super().deciding_metrics(references)
        if too_short_for_bleu(references) or bleu_tokenizer(references) == "char":
            # BLEU over single characters sees at most four in a row, and chrF sees six.
            names.sort(key=lambda name: name != "chrf")
        return names

    def why_blind(self, metric: str, references: Sequence[str]) -> str | None:
        if metric != "bleu" or not too_short_for_bleu(references):
            return None
        words = "words" if bleu_tokenizer(references) == "13a" else "characters"
        return (
            f"BLEU is 0 for every model, since no reference has four {words}. "
            "Read chrF or exact match, or make one of them the `metric` or --metric."
        )

    def side_scores(self, test: TestSet, output: Output) -> list[SideScore]:
        if test.links is None or output.links is None:
            return []
        return [SideScore("aer", AlignmentError(), output.links, test.links, ".links")]

    def details(self, test: TestSet, output: Output) -> Details | None:
        return translation_faults(test, output.lines)

    def warnings(self, test: TestSet, details: Mapping[str, Mapping[str, Any]]) -> list[str]:
        return output_warnings(test, details)
