"""Scoring summaries by ROUGE (Lin 2004), against any number of references."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import regex
from rouge_score import rouge_scorer, tokenizers

from savedmodels.metrics.base import POINTS, Metric, Scorer, Share
from savedmodels.metrics.translation import real_references
from savedmodels.report.task_report import PER_TOKEN_LOSS, ExampleView, line_scores
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import Details
from savedmodels.tasks.predicting import Inputs, NewColumns, written_texts
from savedmodels.tasks.translate.scoring import TranslateScoring
from savedmodels.tasks.writing_report import WritingReport
from zoo_io.text.scripts import split_words

LEAD = "lead"
KINDS = {"rougeL": "ROUGE-L", "rouge1": "ROUGE-1", "rouge2": "ROUGE-2"}


class AnyScript(tokenizers.Tokenizer):
    """rouge-score's own tokenizer, but for words that are not ASCII: it would drop those."""

    def __init__(self) -> None:
        self._stemmed = functools.lru_cache(2**16)(tokenizers.DefaultTokenizer(True).tokenize)

    def tokenize(self, text: str) -> list[str]:
        words = split_words(regex.sub(r"[^\p{L}\p{M}\p{N}]+", " ", text.lower()))
        return [self._stemmed(word)[0] if word.isascii() else word for word in words]


class Rouge(Share):
    """The mean F-measure, each against the reference that gives the highest."""

    paired_test = "bootstrap"

    def __init__(self, kind: str, more: Sequence[Sequence[str]] = ()) -> None:
        self._kind, self._more = kind, more
        self._scorer = rouge_scorer.RougeScorer([kind], tokenizer=AnyScript())

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        rows = zip(outputs, references, *self._more, strict=True)
        scores = (self._scorer.score_multi(real_references(given), said) for said, *given in rows)
        return np.array([(score[self._kind].fmeasure, 1) for score in scores], float)

    def signature(self) -> str:
        return f"{self._kind}|stemmer:porter|references:best"


class SummarizeReport(WritingReport):
    loss_note = PER_TOKEN_LOSS

    def example_view(self, test: TestSet, outputs: Sequence[Output], line: int) -> ExampleView:
        said = [output.lines[line] for output in outputs]
        right, *more = real_references(
            [file[line] for file in (test.references, *test.more_references)]
        )
        scores = line_scores(Rouge("rougeL", [[one] * len(said) for one in more]), said, right)
        return ExampleView([right, *more], said, scores, [f"{score} ROUGE-L" for score in scores])


class SummarizeScoring(TranslateScoring):
    name = "summarize"
    document_inputs = ("text",)
    metrics = tuple(Metric(name, label, POINTS) for name, label in KINDS.items())
    report = SummarizeReport()
    unit = "texts"
    baselines = (LEAD,)

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        return {"predicted_summary": written_texts(model, inputs, decoding)}

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        return {kind: Rouge(kind, more) for kind in KINDS}

    def details(self, test: TestSet, output: Output) -> Details | None:
        """A summary owes its source neither its length nor its placeholders."""
        return None

    def warnings(self, test: TestSet, details: Mapping[str, Mapping[str, Any]]) -> list[str]:
        return []
