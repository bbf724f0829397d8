"""What a comparison found: the content of `results.json`."""

import dataclasses
import html
import json
import math
from typing import TYPE_CHECKING, Any, Literal

from savedmodels.findings import Plan

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


@dataclasses.dataclass(kw_only=True)
class Row:
    """One model, seed and test set. Paths are relative to the output folder."""

    model: str
    seed: int | None
    test: str
    status: str = "ok"
    error: str | None = None
    scores: dict[str, float] | None = None
    intervals: dict[str, list[float] | None] | None = None
    savedmodel: str | None = None
    keras: str | None = None
    predictions: str | None = None
    parameters: int | None = None
    steps: int | None = None
    train_seconds: float | None = None
    megabytes: float | None = None
    sentences_per_second: float | None = None
    latency_ms: float | None = None  # for one input
    memory_mb: float | None = None  # known only if it was timed in a process of its own
    cut: int | None = None
    details: dict[str, Any] | None = None
    variant: dict[str, Any] | None = None  # in an ablation: what it is `of`, by `key` and `value`
    trials: list[dict[str, Any]] | None = None  # of tuning: `values`, validation `score`, `chosen`
    validation: float | None = None  # the metric on validation data, or out of fold
    teacher: str | None = None  # the model whose outputs it learnt from


@dataclasses.dataclass(kw_only=True)
class Summary:
    """A model's metric on one test set, as the mean of its seeds."""

    model: str
    test: str
    seeds: int
    score: float
    interval: list[float] | None  # None where the test set cannot give one, as with a single block


@dataclasses.dataclass(kw_only=True)
class Comparison:
    """`difference` is a minus b. Its interval leaves out zero exactly when p < 0.05.

    p is 1 where the test set is too small for a test. A single block gives no interval either.
    """

    a: str
    b: str
    test: str
    metric: str
    difference: float
    interval: list[float] | None
    p: float
    p_alone: float | None = None  # by the metric's own test, before any correction


@dataclasses.dataclass(kw_only=True)
class TestSetSize:
    examples: int
    folds: int  # 0 unless these are the training examples of a cross-validation


@dataclasses.dataclass(kw_only=True)
class Student:
    """A distilled model against its teacher. Each figure is the student's, less or over theirs."""

    model: str
    teacher: str
    test: str
    difference: float
    interval: list[float] | None
    speed_ratio: float | None
    size_ratio: float | None
    within_margin: bool | None  # None if the test does not settle it


@dataclasses.dataclass(kw_only=True)
class WrongLabels:
    """How many labels are in doubt. The examples themselves are only in `file`."""

    model: str
    examples: int
    suspects: int
    file: str


@dataclasses.dataclass(kw_only=True)
class GatedModel:
    model: str
    outcome: Literal["passes", "fails", "untested"]
    loss_interval: list[float] | None  # the least and the most that it may lose to the baseline
    words: str


@dataclasses.dataclass(kw_only=True)
class Gate:
    """It is `passed` unless a model is clearly worse than the baseline by more than the margin."""

    baseline: str
    margin: float
    passed: bool
    models: list[GatedModel]


@dataclasses.dataclass(kw_only=True)
class Results:
    """The fields of `results.json`. Shows as a table in a notebook."""

    task: str
    metric: str
    rows: list[Row]
    comparisons: list[Comparison]
    verdicts: dict[str, str]  # by test set
    signatures: dict[str, str]  # by metric
    summaries: list[Summary] = dataclasses.field(default_factory=list)
    advice: dict[str, str] = dataclasses.field(default_factory=dict)  # by test set
    # By test set: the model that the advice puts first, and the most that a cheaper one may lose.
    ship: dict[str, str | None] = dataclasses.field(default_factory=dict)
    margin: dict[str, float | None] = dataclasses.field(default_factory=dict)
    warnings: list[str] = dataclasses.field(default_factory=list)
    test_sets: dict[str, TestSetSize] = dataclasses.field(default_factory=dict)
    students: list[Student] = dataclasses.field(default_factory=list)
    plan: Plan | None = None
    wrong_labels: WrongLabels | None = None
    gate: Gate | None = None

    def to_frame(self) -> "pd.DataFrame":
        """One line for each row, with a column for each score and each end of its interval."""

        def flat(row: Row) -> dict[str, Any]:
            fields = dataclasses.asdict(row)
            del fields["details"], fields["variant"], fields["trials"]
            scores, intervals = fields.pop("scores") or {}, fields.pop("intervals") or {}
            first = {key: fields.pop(key) for key in ("model", "seed", "test", "status")}
            for name, interval in intervals.items():
                low, high = interval or (math.nan, math.nan)
                fields |= {f"{name}_low": low, f"{name}_high": high}
            return first | scores | fields

        import pandas as pd  # `zoo predict` imports this module, and starts faster without it.

        return pd.DataFrame([flat(row) for row in self.rows])

    def to_json(self) -> str:
        content = {"format": FORMAT, **dataclasses.asdict(self)}
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"

    def _brief(self) -> "pd.DataFrame":
        shown = ["model", "seed", "test", "status", *self.signatures, "parameters", "train_seconds"]
        return self.to_frame().filter(shown).round(2)

    def _said(self) -> list[str]:
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        gate = [model.words for model in self.gate.models] if self.gate else []
        return [*self.verdicts.values(), *self.advice.values(), *gate, *warnings]

    def _repr_html_(self) -> str:
        verdicts = "".join(f"<p>{html.escape(verdict)}</p>" for verdict in self._said())
        return verdicts + self._brief().to_html(index=False, na_rep="")

    def __repr__(self) -> str:
        return "\n".join([self._brief().to_string(index=False, na_rep=""), *self._said()])
