"""What training found out beside the models, for `results.json` and the report."""

import dataclasses
from collections.abc import Sequence


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stage:
    """One share of a comparison's time: a model with its export, or other work."""

    name: str
    seconds: float  # of wall time
    description: str  # a sentence that says what was done, and why that much


@dataclasses.dataclass(frozen=True, kw_only=True)
class LeftOut:
    """A candidate that was not trained."""

    name: str
    kind: str  # in the plural, such as "fine-tuned pretrained encoders"
    reason: str  # completes "It was left out, since"
    is_gap: bool = False  # whether the verdict must say that no model of this kind was tried


@dataclasses.dataclass(frozen=True, kw_only=True)
class Download:
    """A pretrained model that the comparison chose by itself."""

    name: str
    megabytes: float
    licence: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Plan:
    """How the candidates were chosen, and how the time was shared among them."""

    total_minutes: float | None  # None if each model had a budget of its own
    stages: Sequence[Stage] = ()
    left_out: Sequence[LeftOut] = ()
    downloads: Sequence[Download] = ()
    best_on_validation: str | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Suspect:
    """An example whose label a model that never saw it finds unlikely."""

    place: str  # such as "tickets.csv, row 12"; empty if the example is in no table
    texts: Sequence[str]
    given: str  # the answer in the user's file
    predicted: str
    doubt: float  # the given answer's loss, by which the examples are ranked


@dataclasses.dataclass(frozen=True, kw_only=True)
class LabelCheck:
    """The examples whose given answer differs from a held-out prediction, the likeliest first."""

    model: str  # the model whose held-out predictions these are
    examples: int  # how many were checked
    suspects: Sequence[Suspect]
