"""Scoring taggers. An answer is a line with one tag for each word."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels.metrics.base import POINTS, Metric, Scorer
from savedmodels.metrics.labels import ACCURACY, EntityF1, TagAccuracy, entities
from savedmodels.report.task_report import ExampleView, TaskReport, line_scores
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.foreign import Outputs, single_output
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import Details, TaskScoring
from savedmodels.tasks.labels import (
    check_known_labels,
    check_some_label_is_known,
    recall_and_confusion,
    spellings_like,
    without_fasttext_prefix,
)
from savedmodels.tasks.predicting import Inputs, NewColumns, TaskPrediction
from savedmodels.tasks.tag.entities import EntityPrediction
from zoo_io.annotations.spans import SPAN_FILES, read_spans
from zoo_io.annotations.tagged import are_entities, read_tagged, standard_tag
from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example
from zoo_io.tables.table import FileSettings, suffix
from zoo_io.text.lines import PathLike


class TagReport(TaskReport):
    def label_pairs(self, answer: str, reference: str) -> Iterable[tuple[str, str]]:
        """An entity's tags also count under their type."""
        tags = set(zip(reference.split(), answer.split(), strict=False))
        typed = (pair for pair in tags if pair[0][:2] in ("B-", "I-"))
        return tags | {(right[2:], said[2:] or said) for right, said in typed}

    def example_view(self, test: TestSet, outputs: Sequence[Output], line: int) -> ExampleView:
        def with_words(tags: str) -> str:
            words = test.sources[line].split(" ")
            return " ".join(map("/".join, zip(words, tags.split(), strict=False)))

        said, right = [output.lines[line] for output in outputs], test.references[line]
        scores = line_scores(TagAccuracy(), said, right)
        notes = [f"{score} %" for score in scores]
        return ExampleView([with_words(right)], [*map(with_words, said)], scores, notes)


class TagScoring(TaskScoring[TestSet]):
    name = "tag"
    metrics = (Metric("f1", "Entity F1", POINTS), ACCURACY)
    report = TagReport(Path(__file__).with_name("report.html"))
    unit = "sentences"

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        word = columns.text[0] if columns.text else None
        if suffix(path) in SPAN_FILES:
            return read_spans(path, word, columns.label, encoding=settings.encoding)
        return read_tagged(path, word, columns.label, encoding=settings.encoding)

    def check_export(self, test: TestSet, description: Mapping[str, Any], path: Path) -> None:
        known = tags_like(description["labels"], test.references)
        check_known_labels(all_tags(test.references), known, test.name, path)

    def read_answers(self, path: PathLike, test: TestSet, encoding: str | None) -> list[str]:
        lines, tested = super().read_answers(path, test, encoding), all_tags(test.references)
        for number, (line, right) in enumerate(zip(lines, test.references, strict=True), 1):
            if len(line.split()) != len(right.split()):
                raise InputError(
                    f"{path}, line {number}: {len(line.split())} tags for {len(right.split())} "
                    "words. It needs one tag for each word."
                )
        lines = tags_like(without_fasttext_prefix(lines, tested), test.references)
        check_some_label_is_known(all_tags(lines), tested, path)
        return lines

    def adapt_outputs(self, outputs: Outputs, labels: Sequence[str], test: TestSet) -> Outputs:
        return single_output(outputs, "tags", is_text=True)

    def answer(self, model: Exported, test: TestSet) -> Output:
        tags = [outputs["tags"].decode() for outputs in model.serve(test)]
        return Output(tags_like(tags, test.references, model.description["labels"]))

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        of_entities: dict[str, Scorer] = (
            {"f1": EntityF1()} if are_entities(all_tags(references)) else {}
        )
        return {**of_entities, "accuracy": TagAccuracy()}

    def choose_metric(self, name: str | None, references: Sequence[str]) -> str:
        if name == "f1" and not are_entities(all_tags(references)):
            raise InputError("metric: f1 needs entity tags, such as B-PER and I-PER. Use accuracy.")
        return super().choose_metric(name, references)

    def details(self, test: TestSet, output: Output) -> Details:
        right = all_tags(test.references)
        found = recall_and_confusion(all_tags(output.lines), right)
        if are_entities(right):
            found["entity_f1"] = _f1_by_entity_type(output.lines, test.references)
        return found

    def finding_entities(self) -> TaskPrediction:
        return EntityPrediction()

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        return {"predicted_tags": model.texts("tags", *inputs)}


def all_tags(lines: Iterable[str]) -> list[str]:
    return [tag for line in lines for tag in line.split()]


def tags_like(
    lines: Sequence[str], references: Sequence[str], known: Iterable[str] = ()
) -> list[str]:
    """Return a tagger's answers, a line of tags for each sentence, in the test set's spelling."""
    tested = set(all_tags(references))
    answers = set(all_tags(lines))
    if are_entities(tested):  # The test set's reader has put its tags through `standard_tag`.
        spelling = {tag: standard_tag(tag) for tag in answers}
    else:
        spelling = spellings_like(answers, tested, known)
    return [" ".join(spelling[tag] for tag in line.split()) for line in lines]


def _f1_by_entity_type(outputs: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    said, right = (entities(" O ".join(side)) for side in (outputs, references))
    hits = collections.Counter(kind for kind, _, _ in said & right)
    both = collections.Counter(kind for kind, _, _ in [*said, *right])
    return {kind: 200 * hits[kind] / both[kind] for kind in sorted(both)}
