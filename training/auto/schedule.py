"""Running a comparison's stages against the clock, and keeping the record of what each took."""

import contextlib
import functools
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from savedmodels.findings import LabelCheck, Plan
from savedmodels.running import TIMED_EXAMPLES
from savedmodels.scoring import with_outputs
from savedmodels.systems import System
from training.auto.clock import Clock
from training.loop.baselines import held_out_of
from training.loop.job import ComparisonJob
from training.loop.label_check import check_labels
from training.store.folder import write_recipe
from training.store.plan import PlanRecord
from training.tasks.held_out import best_of
from zoo_io.wording import duration

# The seconds beside the steps, until one model has shown them.
FIRST_OVERHEAD, FOLD_OVERHEAD = 20.0, 8.0
SHORTEST_RUN = 3.0  # seconds of training steps
REPORT_SECONDS, SECONDS_PER_ANSWER = 5.0, 4e-4  # for the paired tests and the report

log = logging.getLogger(__name__)


class Schedule:
    """Trains and scores one model at a time, so that each one's whole cost is known to the next."""

    def __init__(self, job: ComparisonJob, record: PlanRecord, clock: Clock, scores: bool) -> None:
        self.job, self.record, self.clock, self.scores = job, record, clock, scores
        self.systems: dict[str, list[System]] = {}  # by model
        self.baselines: list[System] = []
        self.label_check: LabelCheck | None = None
        self._tests = job.tests() if scores else []
        tested = sum(len(test.sources) for test in self._tests if not test.folds)
        self.tested = tested or TIMED_EXAMPLES * scores  # the examples that each export answers

    @functools.cached_property
    def examples(self) -> int:
        return sum(1 for _ in self.job.corpus.train)

    def left(self, further_models: int = 1) -> float:
        """Return the seconds that remain for models, once those for the report are set aside."""
        models = len(self.baselines) + len(self.systems) + further_models
        answers = models * sum(len(test.sources) for test in self._tests)
        return self.clock.left() - (REPORT_SECONDS + SECONDS_PER_ANSWER * answers) * self.scores

    @contextlib.contextmanager
    def stage(self, name: str, description: str) -> Iterator[dict[str, Any]]:
        """Time a block. One that an earlier command has finished keeps its figure, and is free."""
        if name in self.record.stages:
            with self.clock.paused():
                yield dict(self.record.stages[name])
            return
        started, stage = self.clock.elapsed(), {"description": description}
        yield stage
        self.record.stages[name] = stage | {"seconds": self.clock.elapsed() - started}
        self.save()

    def save(self) -> None:
        if not self.record.is_finished:  # Scoring a finished comparison again is free.
            self.record.spent = self.clock.elapsed()
        self.record.save(self.job.out)

    def leave_out(self, name: str, kind: str, reason: str, is_gap: bool = False) -> None:
        log.info(f"{name} is left out, since {reason}.")
        self.record.left_out[name] = {"kind": kind, "reason": reason, "is_gap": is_gap}

    def run_baselines(self) -> None:
        if self.job.recipe.task.baseline_names(self.job.corpus):
            with self.stage(
                "baselines", "Fitted and exported the models that all others must beat."
            ):
                self.baselines = self._scored(self.job.baselines())

    def run_label_check(self, with_tests: bool = True) -> None:
        if self.scores and self.job.recipe.task.has_probes:
            with self.stage("label check", "Cross-validated a linear model to find wrong labels."):
                self.label_check = check_labels(self.job, with_tests)
        self.job.trainer.forget_probe()

    def add(self, name: str, entry: Mapping[str, Any], description: str) -> None:
        """Put a model into the recipe, and run it."""
        self.record.entries[name] = dict(entry)
        self.record.left_out.pop(name, None)
        self.record.measured.setdefault("descriptions", {})[name] = description
        self.job.choose(self.record.entries)
        self.job.check_folder()
        self.run(name)

    def run(self, name: str) -> None:
        """Train, export and score a model of the recipe, and note what it cost beside its steps."""
        write_recipe(self.job.out, self.job.recipe)
        self.save()
        is_new, started = name not in self.record.stages, time.monotonic()
        description = self.record.measured.get("descriptions", {}).get(name, "")
        with self.stage(name, description) as stage:
            systems = self.systems[name] = self._scored(self.job.train_model(name))
            own = [system for system in systems if system.name == name and system.error is None]
            steps = own[0].steps if own else None
            if steps and f" {steps:,} steps" not in stage["description"]:
                stage["description"] += f" It ran for {steps:,} steps."
        if is_new and own:
            fitting = sum(system.train_seconds or 0 for system in own)
            overhead = max(time.monotonic() - started - fitting, 0) / self.runs()
            self.record.measured.setdefault("overheads", {})[name] = overhead

    def runs(self) -> int:
        """Return how many times a model's budget is spent: once for each seed and further trial."""
        shared = self.job.recipe.shared
        return len(shared.seeds) + (shared.tune.trials - 1 if shared.tune else 0)

    def overhead(self, share: float = 0.0) -> float:
        """Estimate the seconds of one run that are no training steps, from the last model's."""
        measured = self.record.measured.get("overheads", {})
        from_scratch = [
            seconds
            for name, seconds in measured.items()
            if name in self.job.recipe.models and not self.job.recipe.models[name].pretrained
        ]
        guess = max(FIRST_OVERHEAD + FOLD_OVERHEAD * self.job.corpus.folds, 0.2 * share)
        return float(from_scratch[-1] if from_scratch else guess)

    def minutes(self, seconds: float) -> float:
        """Return the budget for these seconds of steps, or the least that will do."""
        return round(max(seconds, SHORTEST_RUN * (1 + self.job.corpus.folds)) / 60, 2)

    def run_named(self) -> None:
        """Run the models that the recipe has. Those without a budget share what time is left."""
        recipe = self.job.recipe
        waiting = [name for name in recipe.models if name in self.job.picked]
        for name in recipe.models:
            if name in waiting and self.job.recipe.budget_of(name).total_minutes:
                share = self._equal_share(waiting)
                minutes = self.record.minutes[name] = self.minutes(share - self.overhead(share))
                described = f"It had an equal share of the time: {duration(60 * minutes)} of steps."
                self.record.measured.setdefault("descriptions", {})[name] = described
                self.job.give_minutes(self.record.minutes)
            if name in waiting:
                self.run(name)
                waiting.remove(name)
            else:
                self.systems[name] = self._scored(self.job.train_model(name))

    def _equal_share(self, waiting: Sequence[str]) -> float:
        """Return a run's seconds. A budget in steps or epochs is taken to need as many."""
        own = [self.job.recipe.budget_of(name).minutes for name in waiting]
        fixed = [60 * minutes + self.overhead() for minutes in own if minutes]
        return (self.left(len(waiting)) / self.runs() - sum(fixed)) / (len(waiting) - len(fixed))

    def validations(self) -> dict[str, dict[str, Any]]:
        """Return each model's validation, but no student's: its teacher may know the examples."""
        found = {
            system.name: held_out_of(self.job.out, system.name).get("validation")
            for system in self.baselines
        }
        for name, systems in self.systems.items():
            for system in systems:
                is_usable = system.name == name and system.chosen and system.error is None
                if is_usable and system.seed is not None and not system.teacher:
                    found[name] = self.job.runs(name)[system.seed].summary()["validation"]
        return {name: point for name, point in found.items() if point and "merit" in point}

    def best_on_validation(self) -> str | None:
        if not (found := self.validations()):
            return None
        corpus, metric = self.job.corpus, self.job.recipe.task.scoring.metric(self.job.metric)
        examples = len(corpus.fold_of) or len(corpus.valid)
        return list(found)[best_of(list(found.values()), metric, examples)]

    def finish(self, is_whole: bool) -> Plan:
        self.save()
        self.record.is_finished |= is_whole
        self.save()
        return self.record.as_plan(self.best_on_validation())

    def _scored(self, systems: list[System]) -> list[System]:
        scoring = self.job.recipe.task.scoring
        return [with_outputs(one, self._tests, scoring) if self.scores else one for one in systems]
