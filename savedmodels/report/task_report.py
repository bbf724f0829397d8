"""A task's part of the report."""

import collections
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from savedmodels.metrics.base import Metric, Scorer
from savedmodels.results import Row
from savedmodels.systems import Output
from zoo_io.text.scripts import split_words

EXAMPLES = Path(__file__).with_name("examples.html")
PER_TOKEN_LOSS = "Losses are per token, and compare only between models that share a tokenizer."


class AttentionView(NamedTuple):
    """Which attention maps the report draws, and how it explains them."""

    kind: str  # "encoder", "decoder" or "cross"
    axes: str  # completes "Where the model looked in the"
    examples: Sequence[tuple[int, str]]  # each with its number, from 1
    noun: str = "Example"  # Not "Line": a header and empty rows make the lines of a table differ.
    has_words: bool = True


class ExampleView(NamedTuple):
    """One example in the explorer. All lists but the first have an entry for each model."""

    references: list[str]
    outputs: list[str]
    scores: Sequence[float]  # to sort by; higher is better
    notes: list[str]  # shown after each output
    runaway: Sequence[bool] = ()
    # For each reference and then each output that is a span: the text before it, and after it.
    surroundings: Sequence[tuple[str, str] | None] = ()

    def exact(self) -> list[bool]:
        """Return whether each output equals a reference."""
        right = {text.strip() for text in self.references}
        return [text.strip() in right for text in self.outputs]


class TaskReport:
    """The sections that follow the scores. By default they are the examples and the attention.

    `template` is a Jinja file that is included for each test set. It sees `test`, `section`,
    `task`, the macros of `report.html`, and the module `helpers` under the name `own`.
    """

    speed_heading = "Lines/s"
    validation_note = ""  # follows the metric's label on the learning curve
    loss_note: str | None = None
    numeric = False  # whether answers are numbers, so that the explorer marks no words

    def __init__(self, template: Path = EXAMPLES, helpers: ModuleType | None = None) -> None:
        self.template, self.helpers = template, helpers

    def heading(self, metric: Metric, rows: Sequence[Row]) -> str:
        return metric.label

    def further_columns(self) -> Mapping[str, Callable[[Row], str]]:
        """Return more columns for the table of scores, by their headings."""
        return {}

    def attention_view(self, test: Any) -> AttentionView | None:
        """Return None if the task's own template shows the attention."""
        examples = [(line + 1, test.sources[line]) for line in test.attention_lines()]
        return AttentionView("encoder", "text (columns) as it read each token (rows)", examples)

    def example_view(self, test: Any, outputs: Sequence[Output], line: int) -> ExampleView:
        """By default, an answer is either right or wrong."""
        said, right = [output.lines[line] for output in outputs], test.references[line]
        scores = [100.0 * (answer == right) for answer in said]
        return ExampleView([right], said, scores, [""] * len(said))

    def label_pairs(self, answer: str, reference: str) -> Iterable[tuple[str, str]]:
        """Return each true label of an example with what was said for it, to filter examples by."""
        return ()

    def shown_answer(self, answer: str) -> str:
        """Return an answer's line as a reader would write it."""
        return answer

    def disagreement(self, answers: Sequence[str]) -> float:
        """Return the largest share of words that an answer does not share with the best model's."""
        if len(set(answers)) == 1:
            return 0.0
        best, *others = (collections.Counter(split_words(answer)) for answer in answers)
        return max(
            1 - 2 * (best & words).total() / max(best.total() + words.total(), 1)
            for words in others
        )


def line_scores(scorer: Scorer, answers: Sequence[str], reference: str) -> list[float]:
    """Return each answer's score on one example, rounded to whole points."""
    rows = scorer.statistics(answers, [reference] * len(answers))
    return [round(scorer.score(statistics)) for statistics in rows]
