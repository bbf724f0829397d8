"""Scoring language models.

An answer is three figures for a passage: its log-probability, its tokens, and the unknown ones.
"""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from savedmodels.metrics.base import ERRORS, Metric, Scale, Scorer
from savedmodels.metrics.text import BitsPerByte, Perplexity, perplexity_unit
from savedmodels.report.task_report import PER_TOKEN_LOSS, AttentionView, TaskReport
from savedmodels.results import Row
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.systems import LONGEST_ATTENTION_EXAMPLE, Output, TestSet
from savedmodels.tasks.base import Details, TaskScoring
from savedmodels.tasks.predicting import Inputs, NewColumns, written_texts
from savedmodels.tasks.running_text import read_running_text
from zoo_io.columns import Columns
from zoo_io.tables.cells import Example
from zoo_io.tables.table import FileSettings
from zoo_io.text.lines import PathLike
from zoo_io.text.passages import join_lines, split_after_words

PROMPTS, PROMPT_WORDS = 4, 8
PERPLEXITY = Metric("perplexity", "Perplexity", Scale(1.0, math.inf, -1))


@dataclasses.dataclass(frozen=True)
class Passages(TestSet):
    """Each passage is its own reference."""

    def prompts(self) -> list[str]:
        """Return the first words of the longest line of a few passages."""
        passages = self.sources[:: max(1, len(self.sources) // PROMPTS)][:PROMPTS]
        lines = (max(passage.split("\n"), key=len) for passage in passages)
        starts = (split_after_words(line, PROMPT_WORDS)[0] for line in lines)
        return [start[:LONGEST_ATTENTION_EXAMPLE] for start in starts]


class LanguageModelReport(TaskReport):
    speed_heading = "Passages/s"
    loss_note = PER_TOKEN_LOSS

    def heading(self, metric: Metric, rows: Sequence[Row]) -> str:
        """Perplexity is given with its unit, if that is the same in all these rows."""
        units = {row.details.get("perplexity_unit") for row in rows if row.details} - {None}
        has_unit = metric == PERPLEXITY and len(units) == 1
        return f"{metric.label} per {units.pop()}" if has_unit else metric.label

    def attention_view(self, test: Passages) -> AttentionView:
        axes = "text (columns) as it read each token (rows)"
        return AttentionView("decoder", axes, list(enumerate(test.prompts(), 1)), "Prompt")


class LanguageModelScoring(TaskScoring[Passages]):
    name = "language-model"
    metrics = (PERPLEXITY, Metric("bits_per_byte", "Bits per byte", ERRORS, decimals=3))
    report = LanguageModelReport(Path(__file__).with_name("report.html"))
    unit = "passages"
    overlap_unit = "lines"
    needs_the_model = True
    comparable_if = "lack the same words"
    cut_consequence = " at the start, to leave room for the continuation"

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        return read_running_text(path, columns, settings)

    def test_set(self, name: str, examples: Sequence[Example], columns: Columns) -> Passages:
        passages = list(join_lines(line for line, *_ in examples))
        return Passages(name, passages, passages)

    def count_cuts(self, model: Exported, test: Passages) -> int:
        return 0  # A passage is scored whole, however long it is.

    def answer(self, model: Exported, test: Passages) -> Output:
        texts = [model.description["opening"] + passage for passage in test.sources]
        scored = model.call("score", texts)
        return Output(
            [f"{found['score']:.4f}\t{found['length']}\t{found['unknown']}" for found in scored]
        )

    def with_exhibits(self, model: Exported, test: Passages, output: Output) -> Output:
        prompts = test.prompts()
        return dataclasses.replace(
            output, continuations=model.texts("text", prompts), attention=model.attention(prompts)
        )

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        return {"perplexity": Perplexity(references), "bits_per_byte": BitsPerByte()}

    def details(self, test: Passages, output: Output) -> Details:
        return {"perplexity_unit": perplexity_unit(test.references)}

    def questions_asked(self, output: Output) -> tuple[str, ...]:
        """An unknown token is easy to predict, so models must have equally many of them."""
        return tuple(line.split()[2] for line in output.lines)

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        return {"continuation": written_texts(model, inputs, decoding)}
