"""What a comparison has decided so far about its candidates and their time, for a rerun."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from savedmodels.findings import Download, LeftOut, Plan, Stage
from training.store.folder import MARK, runs_with_work
from training.store.progress import parse_stored, to_store
from zoo_io.files import write_text

PLAN = f"{MARK}/plan.json"


@dataclasses.dataclass
class PlanRecord:
    """JSON holds each field."""

    task: str | None = None
    data: dict[str, str] = dataclasses.field(default_factory=dict)  # the digests of its parts
    total_minutes: float | None = None
    is_finished: bool = False
    spent: float = 0.0  # seconds of the total
    shared: dict[str, Any] = dataclasses.field(default_factory=dict)  # keys that `auto` has set
    encoder: str | None = None  # the pretrained one that `auto` has chosen
    measured: dict[str, Any] = dataclasses.field(default_factory=dict)  # costs, for the estimates
    # By model:
    entries: dict[str, Any] = dataclasses.field(default_factory=dict)  # that `auto` has chosen
    minutes: dict[str, float] = dataclasses.field(default_factory=dict)  # of one that a user named
    stages: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    left_out: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    downloads: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)

    def save(self, out: Path) -> None:
        write_text(out / PLAN, json.dumps(to_store(dataclasses.asdict(self)), indent=2) + "\n")

    def as_plan(self, best_on_validation: str | None) -> Plan:
        return Plan(
            total_minutes=self.total_minutes,
            stages=[Stage(name=name, **stage) for name, stage in self.stages.items()],
            left_out=[LeftOut(name=name, **why) for name, why in self.left_out.items()],
            downloads=[Download(name=name, **facts) for name, facts in self.downloads.items()],
            best_on_validation=best_on_validation,
        )


def stored_plan(out: Path) -> dict[str, Any]:
    """Return the fields of the folder's `PlanRecord`. A plan that led to no work does not count."""
    if not (out / PLAN).exists() or not runs_with_work(out):
        return {}
    return parse_stored((out / PLAN).read_bytes(), out / PLAN)
