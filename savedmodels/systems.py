"""The things that are compared, the test sets, and what the one makes of the other."""

import dataclasses
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from savedmodels.exported import Exported
from zoo.export.attention_maps import AttentionMap

ATTENTION_EXAMPLES = 3
LONGEST_ATTENTION_EXAMPLE = 120  # characters

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TestSet:
    name: str
    sources: Sequence[str]
    references: Sequence[str]

    @classmethod
    def of(cls, name: str, pairs: Sequence[tuple[str, str]]) -> "TestSet":
        return cls(name, [source for source, _ in pairs], [target for _, target in pairs])

    def attention_lines(self) -> list[int]:
        """A few lines short enough to draw, spread over the set; the same for every model."""
        lengths = (len(source.strip()) for source in self.sources)
        short = [n for n, length in enumerate(lengths) if 0 < length <= LONGEST_ATTENTION_EXAMPLE]
        return short[:: max(1, len(short) // ATTENTION_EXAMPLES)][:ATTENTION_EXAMPLES]


@dataclasses.dataclass(frozen=True, kw_only=True)
class System:
    """An export, or another tool's `lines` for the one test set, or a run that failed."""

    name: str
    savedmodel: Path | None = None
    lines: Sequence[str] | None = None
    error: str | None = None
    seed: int | None = None
    chosen: bool = True  # Of a model's seeds, only the best on validation is compared.
    keras: Path | None = None
    steps: int | None = None
    train_seconds: float | None = None
    curve: Sequence[Mapping[str, float]] = ()  # seconds, validation loss and score


@dataclasses.dataclass(frozen=True)
class Output:
    lines: Sequence[str]
    parameters: int | None = None
    megabytes: float | None = None
    sentences_per_second: float | None = None
    attention: Sequence[Mapping[str, AttentionMap]] = ()  # of the test set's `attention_lines`


def run_system(system: System, tests: Sequence[TestSet]) -> list[Output]:
    """One output for each test set."""
    if system.savedmodel is None:
        return [Output(system.lines or [])]
    log.info(f"Scoring {system.name}")
    model = Exported(system.savedmodel)
    outputs = []
    for test in tests:
        model.warn_of_cuts(test.sources, test.name)
        model.translate(test.sources[:1])  # The first call optimises the graph, and is not timed.
        started = time.perf_counter()
        lines = model.translate(test.sources)
        speed = len(lines) / (time.perf_counter() - started)
        attention = model.attention([test.sources[line] for line in test.attention_lines()])
        parameters = model.description["parameters"]
        outputs.append(Output(lines, parameters, model.megabytes, speed, attention))
    return outputs


def describe_failure(error: Exception) -> str:
    """One line for the report. TensorFlow puts the cause of a graph's error after a traceback."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [""]
    cause = lines[0]
    if cause.startswith("Graph execution error"):
        cause = next(line for line in reversed(lines) if not line.startswith("[["))
    elif cause.startswith("Exception encountered when calling") and len(lines) > 1:
        cause = lines[1].replace("\x1b[1m", "").replace("\x1b[0m", "")
    return f"{type(error).__name__}: {cause}"
