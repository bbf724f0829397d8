"""Fitting one run at a time, on the chief and on every other worker alike."""

import contextlib
import dataclasses
import gc
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras

from training.data.corpus import Corpus
from training.distributed.workers import Workers
from training.loop.cross_validation import cross_validate, fold_budget
from training.loop.display import Display
from training.loop.fitting import Material, fit_fold, fit_run
from training.loop.model_maker import ModelMaker
from training.loop.orders import Order
from training.loop.probing import Probing
from training.loop.supervisor import DivergedError
from training.loop.teaching import Lesson, ask_teacher, shared_with_workers, taught_examples
from training.loop.tuning import Tuning
from training.loop.user_callbacks import Callbacks, checked
from training.recipe.loading import Recipe
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Budget
from training.store.folder import run_of
from training.store.folds import FoldRecord
from training.store.progress import Point, Progress
from training.store.run import Run
from zoo.engine.replicas import outside_any_scope
from zoo.engine.task import Task
from zoo.keras_file import load_task, read_config
from zoo.pretrained import pinned
from zoo.tasks.fewer_layers import with_encoder_layers
from zoo_io.errors import at_key


class NoTeacherError(RuntimeError):
    """A student's teacher has failed. No worker has been given an order."""


class Trainer(ModelMaker):
    """The chief calls `train` and `extend`, while the other workers `follow`."""

    def __init__(self, recipe: Recipe, corpus: Corpus, workers: Workers, out: Path) -> None:
        super().__init__(recipe, corpus, workers)
        self.entries: dict[str, Any] | None = None  # what `auto` has chosen so far
        self.metric, self._out = str(recipe.shared.metric), out
        self.probing = Probing(self.metric)
        self.callbacks: Callbacks = ()  # the user's, which the chief shows each run but no fold

    def train(
        self, name: str, trial: int, seed: int, run: Run, settings: dict[str, Any], display: Display
    ) -> Task:
        """Begin or resume a run, train it to the end of its own budget, and return the model."""
        source = self.candidates(name)[trial].pretrained
        if source and (commit := pinned(source)) != source:  # A name may move to other weights.
            settings = settings | {"pinned": commit}
        run.begin(settings)
        order = _order_of(name, trial, seed, run)
        if self._recipe(order).is_probe:
            return self._fit_probe(self._recipe(order), run, display)
        if not self.corpus.folds and self.recipe.has_refitted_teacher(self._recipe(order)):
            run.record_held_out(None)
            order = dataclasses.replace(order, out_of_fold=self._inherited_validation(order))
        elif self.corpus.folds or self._recipe(order).training.refit:

            def train_fold(fold: int) -> FoldRecord:
                folds = self.corpus.folds
                display.doing(f"fold {fold + 1} of {folds}" if folds else "training to validate")
                record: FoldRecord = self._lead(self._for_fold(order, fold), None, display)[1]
                return record

            corpus = self.recipe.task.as_read_by(self._recipe(order), self.corpus)
            budget, found = cross_validate(run, corpus, self.metric, train_fold)
            display.fitted(found)
            display.doing("starting anew, with all examples")
            order = dataclasses.replace(order, budget=budget.model_dump(), out_of_fold=found)
        return self._lead(order, run, display)[0]

    def extend(self, name: str, trial: int, seed: int, run: Run, display: Display) -> Task:
        """Train the extension of a finished run, and return the model."""
        summary = run.summary()
        spent = {"step": summary["steps"], "seconds": summary["seconds"]}
        order = Order(name, trial, seed, run.extension.budget.model_dump(), spent=spent)
        return self._lead(order, run.extension, display, load_task(run.keras))[0]

    def follow(self, adopt: Callable[[Mapping[str, Any]], None]) -> None:
        """Train what the chief orders, until it dismisses the workers.

        `adopt` takes the entries of the models that `auto` has chosen.
        """
        while message := self.workers.from_chief():
            order = Order(**message)
            if order.entries is not None:
                adopt(order.entries)
            with contextlib.suppress(DivergedError):
                tokenizer = keras.saving.deserialize_keras_object(order.tokenizer)
                self._fit(order, self._model_for(order, tokenizer), None, None, None)
            gc.collect()

    def dismiss(self) -> None:
        self.workers.from_chief(None)

    def _for_fold(self, order: Order, fold: int) -> Order:
        budget = fold_budget(Budget(**order.budget), self.corpus)
        return dataclasses.replace(order, budget=budget.model_dump(), fold=fold)

    def _inherited_validation(self, order: Order) -> Point:
        """A teacher that has learnt the validation examples would flatter its student on them."""
        run = self._finished_teacher(str(self._recipe(order).teacher), order.seed)
        answering = self.recipe.task.answering(self.corpus, self.metric)
        calibration = answering.inherited(run.summary()["validation"].get("calibration", {}))
        return {"loss": 0.0, "score": None, "merit": 0.0, "calibration": calibration}

    def _finished_teacher(self, name: str, seed: int) -> Run:
        if not (run := run_of(self._out, name, seed)).trained:
            raise NoTeacherError(f"its teacher, {name}, did not finish.")
        return run

    def _fit_probe(self, recipe: ModelRecipe, run: Run, display: Display) -> Task:
        model, started = self.probe(recipe), time.perf_counter()
        display.doing("embedding the texts")
        corpus = self.recipe.task.as_read_by(recipe, self.corpus)
        choice = self.probing.fit(model, recipe, corpus, display.counted)
        display.fitted(choice.assessment)
        run.record_held_out(choice.out_of_fold)
        progress = Progress(seconds=time.perf_counter() - started, stopped=True)
        run.finish(model, progress, choice.assessment)
        return model

    def _lead(
        self, order: Order, run: Run | None, display: Display, copied: Task | None = None
    ) -> tuple[Task, Any]:
        """Give an order, and do the chief's part. Return the model, and a fold's `FoldRecord`."""
        recipe, lesson = self._recipe(order), None
        if recipe.teacher is not None:
            lesson, copied = self._lesson(recipe.teacher, order, display, copied)
        tokenizer = None if copied else self.tokenizer(recipe, order.fold)
        serialize = keras.saving.serialize_keras_object
        order = dataclasses.replace(
            order, tokenizer=serialize(tokenizer), copied=serialize(copied), entries=self.entries
        )
        self.workers.from_chief(dataclasses.asdict(order))
        model = self._model_for(order, tokenizer)
        needs_start = recipe.training.blend or not (run and run.checkpoints.exist())
        if copied is not None:
            model.set_weights(copied.get_weights())
            copied = None
        elif self._starts_from_probe(order, model) and needs_start:
            display.doing("fitting its head")
            corpus = self.recipe.task.as_read_by(recipe, self._split(recipe, order.fold))
            self.probing.start(model, recipe, corpus, display.counted)
        return model, self._fit(order, model, lesson, run, display)

    def _lesson(
        self, source: str | Path, order: Order, display: Display, copied: Task | None
    ) -> tuple[Lesson, Task | None]:
        """Return what a student learns from, and the trained model that it starts as, if any."""
        recipe = self._recipe(order)
        teacher, teacher_recipe = self._teacher(source, order, display)
        if copied is None and (layers := recipe.teacher_layers):
            with at_key(f"models.{order.name}.teacher_layers"):
                copied = outside_any_scope(lambda: with_encoder_layers(teacher, layers))
        labels = copied.labels if copied else getattr(self.corpus, "labels", ())
        if recipe.origin is not None:
            labels = read_config(recipe.origin).get("labels", ())
        display.doing("asking its teacher")
        corpus, report = self._split(recipe, order.fold), display.counted
        lesson = ask_teacher(
            teacher, teacher_recipe, recipe, labels, corpus, order.seed, self.metric, report
        )
        return lesson, copied

    def _teacher(
        self, source: str | Path, order: Order, display: Display
    ) -> tuple[Task, ModelRecipe]:
        """Return a student's teacher. That of a fold has not seen the fold's examples either."""
        if isinstance(source, Path):
            recipe = ModelRecipe(self._recipe(order).training, origin=source)
            return outside_any_scope(lambda: load_task(source)), recipe
        run = self._finished_teacher(source, order.seed)
        own = _order_of(source, Tuning(self.recipe, source, self._out).best, order.seed, run)
        recipe, validation = self._recipe(own), run.summary()["validation"]
        if order.fold is None or not self.corpus.folds:
            return outside_any_scope(lambda: load_task(run.keras)), recipe
        corpus = self.recipe.task.as_read_by(recipe, self._split(recipe, order.fold))
        if recipe.is_probe:
            teacher = self.probe(recipe)
            self.probing.start(teacher, recipe, corpus, display.counted, validation["strength"])
        else:
            display.doing("training its teacher without this fold")
            teacher = self._lead(self._for_fold(own, order.fold), None, display)[0]
        if "calibration" in validation:
            answering = self.recipe.task.answering(corpus, self.metric, teacher.labels)
            answering.apply(teacher, validation["calibration"])
        return teacher, recipe

    def _starts_from_probe(self, order: Order, model: Task) -> bool:
        recipe, encoder = self._recipe(order), model.parts().get("encoder")
        corpus = self.recipe.task.as_read_by(recipe, self.corpus)
        return not order.format_1 and self.recipe.task.starts_from_probe(recipe, corpus, encoder)

    def _material(self, order: Order, model: Task, lesson: Lesson | None) -> Material:
        task, recipe = self.recipe.task, self._recipe(order)
        split = self._split(recipe, order.fold)
        corpus = task.as_read_by(recipe, split)
        if recipe.teacher is not None:
            lesson = shared_with_workers(lesson, self.workers)
            return Material(corpus, taught_examples(lesson, recipe, split, self.metric))
        if self._starts_from_probe(order, model):
            return Material(corpus, [*corpus.examples(), *task.extra_examples(recipe, corpus)])
        return Material(corpus, corpus.examples())

    def _fit(
        self,
        order: Order,
        model: Task,
        lesson: Lesson | None,
        run: Run | None,
        display: Display | None,
    ) -> FoldRecord | None:
        if order.copied is not None or self._starts_from_probe(order, model):
            self.workers.copy_from_chief(model.weights)
        material, settings = self._material(order, model, lesson), self._recipe(order).training
        shared = self.recipe.shared.model_copy(update={"budget": Budget(**order.budget)})
        given = model, material, shared, settings, order.seed, self.workers
        if order.fold is not None:
            return fit_fold(*given, display)
        continues = self._recipe(order).origin is not None and order.out_of_fold is None
        spent = order.spent or ({"step": 0, "seconds": 0.0} if continues else None)
        output = (run, display) if run and display else None
        callbacks = self.callbacks if output else ()
        callbacks = checked(callbacks(order.name, order.seed) if callable(callbacks) else callbacks)
        fit_run(*given, output, spent, order.out_of_fold, callbacks)
        return None


def _order_of(name: str, trial: int, seed: int, run: Run) -> Order:
    budget, source = run.budget.model_dump(), run.settings().get("pinned")
    return Order(name, trial, seed, budget, source, run.format_1)
