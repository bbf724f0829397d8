"""Scoring masked language models.

An answer is four counts for a line: right guesses, masked tokens, occurrences of the test set's
commonest token, and all tokens.
"""

import collections
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

from savedmodels.metrics.base import POINTS, Metric, Scorer
from savedmodels.metrics.labels import Counted
from savedmodels.report.task_report import PER_TOKEN_LOSS, TaskReport
from savedmodels.runtime.exported import Exported
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import TaskScoring
from savedmodels.tasks.fill_mask import FillMaskPrediction
from savedmodels.tasks.running_text import read_running_text
from zoo_io.columns import Columns
from zoo_io.tables.cells import Example
from zoo_io.tables.labelled import read_columns
from zoo_io.tables.table import FileSettings
from zoo_io.text.lines import PathLike

MASK_SEED = 1


class PretrainReport(TaskReport):
    loss_note = PER_TOKEN_LOSS


class PretrainScoring(FillMaskPrediction, TaskScoring[TestSet]):
    name = "pretrain"
    metrics = (
        Metric("accuracy", "Masked accuracy", POINTS, percent=True),
        Metric("commonest", "Commonest piece", POINTS, decides=False),
    )
    report = PretrainReport(Path(__file__).with_name("report.html"))
    unit = "lines"
    needs_the_model = True
    comparable_if = "split and cut the text alike"

    def read_examples(
        self, path: PathLike, columns: Columns, settings: FileSettings
    ) -> Iterable[Example]:
        if not columns.source:
            return read_running_text(path, columns, settings)
        sides = [columns.source, columns.target or ["target"]]
        return read_columns(path, sides, settings.sheet, settings.encoding)

    def test_set(self, name: str, examples: Sequence[Example], columns: Columns) -> TestSet:
        """Each line is its own reference."""
        lines = (line for example in examples for line in example if line.strip())
        return TestSet.of(name, [(line, line) for line in lines])

    def answer(self, model: Exported, test: TestSet) -> Output:
        special = set(model.description["never_masked"])
        tokenized = (found["ids"].tolist() for found in model.call("tokenize", test.sources))
        lines = [[token for token in ids if token not in special] for ids in tokenized]
        counts = collections.Counter(itertools.chain(*lines))
        commonest = max(counts, key=counts.__getitem__, default=-1)
        guessed = model.call("masked_score", test.sources, seed=MASK_SEED)
        return Output(
            [
                f"{found['correct']}\t{found['count']}\t{ids.count(commonest)}\t{len(ids)}"
                for found, ids in zip(guessed, lines, strict=True)
            ]
        )

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        masked = Counted(0, f"masked:15%|mask-seed:{MASK_SEED}")
        return {"accuracy": masked, "commonest": Counted(2, "of:all-pieces")}

    def questions_asked(self, output: Output) -> tuple[str, ...]:
        """The number of masked tokens in each line depends on the tokenizer."""
        return tuple(line.split()[1] for line in output.lines)
