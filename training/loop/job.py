"""Training and exporting the models of a recipe."""

import dataclasses
import gc
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels.systems import System, TestSet
from training.data.corpus import digest
from training.data.loading import load_data
from training.distributed.workers import Workers
from training.loop.baselines import train_baselines
from training.loop.building import build_model, check_formats, check_model
from training.loop.display import Display
from training.loop.supervisor import DivergedError
from training.loop.trainer import NoTeacherError, Trainer
from training.loop.tuning import Tuning
from training.recipe.defaults import with_defaults
from training.recipe.loading import Recipe
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Budget
from training.store.folder import DATA, check_work, run_of, write_recipe
from training.store.folds import restored_answers
from training.store.publishing import Publisher, recorded_recipe
from training.store.run import Run
from training.store.run_settings import first_change, run_settings
from zoo.engine.replicas import outside_any_scope
from zoo.engine.task import Task
from zoo.export.loading import is_whole
from zoo.keras_file import load_task, read_config
from zoo_io.errors import InputError, RunError, at_key, describe_failure
from zoo_io.files import lack_of_space
from zoo_io.options import unknown

IN_STEP = DivergedError, NoTeacherError  # After these, all workers wait for the next order.

log = logging.getLogger(__name__)


class ComparisonJob:
    """A recipe whose input has been checked, on its way into a folder.

    Only the chief reads and writes that folder. It tells the other workers what to train.
    `format_1` names the models whose runs there were begun in format 1, each with its metric.
    """

    def __init__(
        self,
        recipe: Recipe,
        out: Path,
        only: Sequence[str] | None,
        workers: Workers,
        format_1: Mapping[str, str],
    ) -> None:
        self.out, self.workers, scoring = out, workers, recipe.task.scoring
        self.only = [only] if isinstance(only, str) else list(only or ())
        self._format_1, self.is_auto = format_1, recipe.is_auto
        self.corpus = load_data(recipe.shared)
        answers = [example[-1] for example in self.corpus.valid]
        tested = [answer for test in self.corpus.tests for answer in test.references]
        known = [metric.name for metric in scoring.metrics]
        recorded = next((metric for metric in format_1.values() if metric in known), None)
        self.metric = scoring.choose_metric(recipe.shared.metric or recorded, [*answers, *tested])
        if blind := scoring.why_blind(self.metric, answers):
            log.warning(blind)
        self.digests = self.corpus.digests()
        self._unlabelled = digest(self.corpus.unlabelled)
        self._checked: set[str] = set()
        recipe = recipe.with_shared(
            metric=self.metric, folds=self.corpus.folds or recipe.shared.folds
        )
        has_student = any(model.teacher for model in recipe.models.values())
        if recipe.models and self.corpus.unlabelled and not has_student:
            log.warning("data.unlabelled is only for a model with a `teacher`, and none has one.")
        self.trainer = Trainer(recipe, self.corpus, workers, out)
        self.use(recipe)

    def _check_formats(self, model: ModelRecipe, where: str) -> None:
        """A model that `auto` chose, or that takes its teacher's layers, goes without a format."""
        export = self.recipe.shared.export
        if not export.other_formats or self.is_auto or model.teacher_layers:
            return
        corpus, tokenizer = (
            self.recipe.task.as_read_by(model, self.corpus),
            self.trainer.tokenizer(model),
        )
        with at_key(where):
            outside_any_scope(
                lambda: check_formats(build_model(model, corpus, tokenizer, export), export)
            )

    def use(self, recipe: Recipe) -> None:
        """Take this recipe for the same data, and check the models that are new in it."""
        self._given = recipe
        self.recipe = self.trainer.recipe = with_defaults(recipe, self.corpus, self._format_1)
        self.picked = list(self.only or recipe.models)
        for name, model in reversed([*recipe.models.items()]):
            if name in self.picked and isinstance(model.teacher, str):
                self.picked.append(model.teacher)
        for name in (name for name in recipe.models if name not in self._checked):
            for model in self.trainer.candidates(name):
                if name in self.picked:
                    check_model(model, self.corpus, recipe.shared.export, f"models.{name}")
                    self._check_formats(model, f"models.{name}: export.also")
                if model.tokenizer is not None and model.tokenizer.model is not None:
                    self.trainer.tokenizer(model)
            self._checked.add(name)
        self.settings = {
            name: run_settings(self.recipe, name, self.digests, self._unlabelled)
            for name in recipe.models
        }

    def choose(self, entries: Mapping[str, Any]) -> None:
        """Take these as the recipe's models, which `auto` chooses one by one."""
        self.trainer.entries = dict(entries)
        self.use(self._given.with_models(entries))

    def give_minutes(self, minutes: Mapping[str, float]) -> None:
        """Give these models their shares of the recipe's total as budgets."""
        models = dict(self._given.models)
        for name in minutes.keys() & models.keys():
            budget = models[name].budget or Budget(minutes=minutes[name])
            models[name] = dataclasses.replace(models[name], budget=budget)
        self.use(dataclasses.replace(self._given, models=models))

    def set_shared(self, settings: Mapping[str, Any]) -> None:
        """Take the keys of the top level that `auto` has chosen for this data."""
        self.use(self._given.with_settings(settings))

    def preview(self, entry: Mapping[str, Any]) -> ModelRecipe:
        """Return the model that this entry would be in the recipe."""
        recipe = self._given.with_models({"candidate": entry})
        return with_defaults(recipe, self.corpus, ()).models["candidate"]

    def check_only(self, names: Sequence[str]) -> None:
        for name in self.only:
            if name not in [*names, *self.recipe.task.scoring.baselines]:
                raise unknown("model", name, names)

    def check_folder(self) -> None:
        check_work(self.out, self.recipe, self.settings, self.picked, self.digests)

    def tests(self) -> list[TestSet]:
        """Return the test sets, with what the report checks them for."""
        return self.recipe.task.test_sets(self.corpus, self.recipe.shared)

    def check_against_chief(self) -> None:
        own = {name: self.settings[name] for name in self.picked if name in self.settings}
        own = own or {"auto": {"data": self.digests}}
        chiefs = self.workers.from_chief(own)
        if change := first_change(chiefs, own):
            raise InputError(
                f"this worker differs from the chief in `models.{change[0]}`. Give every worker "
                "the same command, recipe and data."
            )

    def prepare(self) -> None:
        """Do what comes before the first model. Every worker calls this."""
        with self.workers.sharing_bad_input():
            if self.workers.is_chief:
                self._learn_tokenizers()
        if self.workers.is_chief:
            if self.recipe.models:
                write_recipe(self.out, self.recipe)
            self.recipe.task.save_made(self.corpus, self.out / DATA)
            self._publisher = Publisher(self.out, self.recipe, self._recorded_without_models())

    def train_model(self, name: str) -> list[System]:
        """Return the model's seeds if it is picked or finished, and its further exports."""
        tuning, variant = self._tune(name), self.recipe.variant_keys[name].variant
        of = dict(zip(("of", "key", "value"), variant, strict=True)) if variant else None
        trial, trials = tuning.best, tuning.record()
        seeds = [
            dataclasses.replace(self._system(name, trial, seed, run), trials=trials, variant=of)
            for seed, run in self.runs(name).items()
            if name in self.picked or run.trained
        ]
        self._publisher.recipe = self.recipe
        return self._publisher.publish(name, seeds, self.runs(name))

    def baselines(self) -> list[System]:
        shared = self.recipe.shared
        settings: dict[str, Any] = {"data": self.digests, "metric": self.metric}
        settings |= self.recipe.task.baseline_settings(self.corpus, shared)
        optional = {"refit": shared.training.refit, "examples": shared.baseline_examples}
        settings |= {key: value for key, value in optional.items() if value}
        return train_baselines(self.corpus, self.out, settings, self._recorded_without_models())

    def _recorded_without_models(self) -> dict[str, Any]:
        return recorded_recipe(self.recipe, self.corpus.columns) | {"models": {}}

    def runs(self, name: str) -> dict[int, Run]:
        return {seed: run_of(self.out, name, seed) for seed in self.recipe.shared.seeds}

    def _learn_tokenizers(self) -> None:
        """Learn them all now, so that a size that does not fit stops nothing halfway."""
        for name in filter(self.picked.__contains__, self.recipe.models):
            for run in self.runs(name).values():
                for trial in () if run.trained else range(len(self.trainer.candidates(name))):
                    self.trainer.tokenizer(self.trainer.recipe_of(name, trial, run.format_1))

    def _tune(self, name: str) -> Tuning:
        """Run the model's trials with the first seed, unless that seed's run is made already."""
        tuning, seed = Tuning(self.recipe, name, self.out), self.recipe.shared.seeds[0]

        def train(number: int, run: Run, label: str) -> None:
            settings = self.settings[name] | {"budget": tuning.budget.model_dump()}
            with self._display(label) as display:
                self.trainer.train(name, number, seed, run, settings, display)

        if name in self.picked:
            tuning.run(train)
        return tuning

    def _display(self, label: str) -> Display:
        return Display(label, self.recipe.task.scoring.metric(self.metric).label)

    def _system(self, name: str, trial: int, seed: int, run: Run) -> System:
        label = name if len(self.recipe.shared.seeds) == 1 else f"{name}, seed {seed}"
        try:
            self._complete(name, trial, seed, run, label)
        except (InputError, RunError):
            raise
        except Exception as error:  # One model's failure must not cost the others their turn.
            # Workers diverge together, but after a crash nobody knows where the others are.
            extending = run.extension.folder.exists() and not run.extension.trained
            out_of_step = self.workers.count > 1 and (extending or not run.trained)
            if lack_of_space(error) or (out_of_step and not isinstance(error, IN_STEP)):
                raise
            log.debug("Traceback", exc_info=True)
            if isinstance(error, DivergedError):
                run.discard_unfinished()  # It leads nowhere, and would bar other settings.
            log.warning(f"{label} failed. {describe_failure(error)}")
            return System(name=name, seed=seed, chosen=False, error=describe_failure(error))
        finally:
            gc.collect()  # A model's graphs hang in reference cycles.
        summary, folds = run.summary(), run.held_out()
        teacher = self.recipe.models[name].teacher
        return System(
            name=name,
            seed=seed,
            chosen=False,
            savedmodel=run.savedmodel,
            keras=run.keras,
            steps=summary["steps"] or None,
            train_seconds=summary["seconds"] + folds.get("seconds", 0),
            curve=folds.get("curve", [*filter(None, [summary.get("start")]), *summary["curve"]]),
            validation=summary["validation"]["score"],
            out_of_fold=restored_answers(folds.get("answers")),
            teacher=teacher if isinstance(teacher, str) else None,
            extended_from=summary.get("extended_from"),
            kept_earlier=summary.get("kept_earlier", False),
        )

    def _teacher_of(self, name: str, seed: int) -> dict[str, Any] | None:
        """Return a student's teacher by name, with the origin and licence of its encoder."""
        teacher = self.recipe.models[name].teacher
        if teacher is None:
            return None
        path = teacher if isinstance(teacher, Path) else run_of(self.out, teacher, seed).keras
        encoder = read_config(path).get("encoder", {}).get("config", {})
        known = encoder.keys() & {"pretrained", "licence"}
        return {"name": Path(teacher).name, **{key: encoder[key] for key in sorted(known)}}

    def _complete(self, name: str, trial: int, seed: int, run: Run, label: str) -> None:
        """Do what the run lacks: its training, a whole export, and an extension to the budget."""

        def export(finished: Run, model: Task | None, display: Display) -> None:
            finished.discard_unfinished()
            display.exporting()
            own = {name: self.trainer.recipe_of(name, trial, run.format_1)}
            shared = self.recipe.shared.model_copy(update={"seeds": [seed]})
            if own[name].budget:
                own[name] = dataclasses.replace(own[name], budget=finished.budget)
            elif not own[name].is_probe:
                shared = shared.model_copy(update={"budget": finished.budget})
            recipe = dataclasses.replace(self.recipe, shared=shared, models=own)
            (model or load_task(finished.keras)).export(
                finished.savedmodel,
                precision=shared.export.precision,
                xla=shared.export.xla,
                recipe=recorded_recipe(recipe, self.corpus.columns),
                teacher=self._teacher_of(name, seed),
            )

        def needs_extension() -> bool:
            larger = name in self.picked and self.recipe.budget_of(name).exceeds(run.budget)
            return larger or run.extension.trained

        exported = run.trained and is_whole(run.savedmodel)
        if exported and not needs_extension():
            log.info(f"{label}: already trained")
            return
        with self._display(label) as display:
            if not run.trained:
                model = self.trainer.train(name, trial, seed, run, self.settings[name], display)
                export(run, model, display)
            elif not exported:
                run.clear_damaged_export()
                export(run, None, display)
            while needs_extension():
                extension, extended = run.extension, None
                if not extension.trained:
                    extension.begin(self.settings[name])
                    extended = self.trainer.extend(name, trial, seed, run, display)
                if not extension.kept_start and not is_whole(extension.savedmodel):
                    export(extension, extended, display)
                run.adopt_extension()
