"""Building and fitting one run at a time, on the chief and on every other worker alike."""

import contextlib
import dataclasses
import gc
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras

from training.data.corpus import Corpus
from training.distributed.workers import Workers
from training.loop.building import build_model
from training.loop.cross_validation import cross_validate, fold_budget
from training.loop.display import Display
from training.loop.fitting import Material, fit_fold, fit_run
from training.loop.orders import Order
from training.loop.probing import Probing
from training.loop.reuse import Reuse
from training.loop.supervisor import DivergedError
from training.loop.teaching import Lesson, ask_teacher, shared_with_workers, taught_examples
from training.loop.tokenizers import make_tokenizer
from training.loop.tuning import Tuning
from training.recipe.loading import Recipe
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Budget
from training.store.folder import run_of
from training.store.folds import FoldRecord
from training.store.progress import Progress
from training.store.run import Run
from zoo.engine.replicas import outside_any_scope
from zoo.engine.task import Task
from zoo.keras_file import load_task, read_config
from zoo.precision import computing_in
from zoo.pretrained import pinned
from zoo.tasks.fewer_layers import with_encoder_layers
from zoo.text import Tokenizer
from zoo_io.errors import at_key


class NoTeacherError(RuntimeError):
    """A student's teacher has failed. No worker has been given an order."""


class Trainer:
    """The chief calls `train` and `extend`, while the other workers `follow`."""

    def __init__(self, recipe: Recipe, corpus: Corpus, workers: Workers, out: Path) -> None:
        self.recipe, self.corpus, self.workers, self._out = recipe, corpus, workers, out
        self.entries: dict[str, Any] | None = None  # what `auto` has chosen so far
        self.metric = str(recipe.shared.metric)
        self.probing = Probing(self.metric)
        self._tokenizers: dict[Any, Tokenizer] = {}
        self._last_probe: tuple[Any, Any] | None = None
        self._reuse = Reuse()

    def candidates(self, name: str) -> Sequence[ModelRecipe]:
        """Return the model's trials or, without tuning, the model itself."""
        tried = [model for _, model in self.recipe.trials.get(name, ())]
        return tried or [self.recipe.models[name]]

    def recipe_of(self, name: str, trial: int, format_1: bool) -> ModelRecipe:
        """Return what a run trains. Format 1 learnt its vocabulary from rare words too."""
        model = self.candidates(name)[trial]
        if format_1 and model.tokenizer is not None:
            tokenizer = model.tokenizer.model_copy(update={"min_examples": 1})
            return dataclasses.replace(model, tokenizer=tokenizer)
        return model

    def tokenizer(self, recipe: ModelRecipe, fold: int | None = None) -> Tokenizer | None:
        """Make it once for all models with the same settings. A fold's has not seen that fold."""
        if recipe.tokenizer is None:
            return None
        key = recipe.tokenizer, fold, recipe.training.refit and fold is None
        if key not in self._tokenizers:
            self._tokenizers[key] = make_tokenizer(recipe.tokenizer, self._split(recipe, fold))
        return self._tokenizers[key]

    def build(
        self,
        recipe: ModelRecipe,
        tokenizer: Tokenizer | None,
        seed: int,
        format_1: bool = False,
        fold: int | None = None,
    ) -> Task:
        """Return a new model, under the strategy and in the recipe's precision."""
        keras.utils.set_random_seed(seed)
        corpus = self.recipe.task.as_read_by(recipe, self._split(recipe, fold))
        with self.workers.strategy.scope(), computing_in(recipe.training.precision):
            return build_model(recipe, corpus, tokenizer, self.recipe.shared.export, format_1)

    def probe(self, recipe: ModelRecipe) -> Any:
        """Return a probe's model, which the chief alone has. The last one is used again."""
        reading = recipe.options.keys() - {"probe_examples"}
        options = {key: recipe.options[key] for key in reading}
        key = pinned(str(recipe.pretrained)), options, recipe.training

        def build() -> Task:
            keras.utils.set_random_seed(0)
            corpus = self.recipe.task.as_read_by(recipe, self.corpus)
            with computing_in(recipe.training.precision):
                return build_model(recipe, corpus, None, self.recipe.shared.export)

        if self._last_probe is None or self._last_probe[0] != key:
            self.forget_probe()
            self._last_probe = key, outside_any_scope(build)
        return self._last_probe[1]

    def forget_probe(self) -> None:
        self._last_probe = None

    def train(
        self, name: str, trial: int, seed: int, run: Run, settings: dict[str, Any], display: Display
    ) -> Task:
        """Begin or resume a run, train it to the end of its own budget, and return the model."""
        source = self.candidates(name)[trial].pretrained
        if source and not Path(source).exists():  # A name on the hub may move to other weights.
            settings = settings | {"pinned": pinned(source)}
        run.begin(settings)
        order = _order_of(name, trial, seed, run)
        if self._recipe(order).is_probe:
            return self._fit_probe(self._recipe(order), run, display)
        if self.corpus.folds or self._recipe(order).training.refit:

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

    def _recipe(self, order: Order) -> ModelRecipe:
        recipe = self.recipe_of(order.name, order.trial, order.format_1)
        return dataclasses.replace(recipe, pretrained=order.pinned or recipe.pretrained)

    def _split(self, recipe: ModelRecipe, fold: int | None) -> Any:
        """Return the corpus of one fit: that of a fold, or of the model that is exported."""
        if fold is not None:
            return self.corpus.splits()[fold]
        return self.corpus.with_validation_in_training() if recipe.training.refit else self.corpus

    def _for_fold(self, order: Order, fold: int) -> Order:
        budget = fold_budget(Budget(**order.budget), self.corpus)
        return dataclasses.replace(order, budget=budget.model_dump(), fold=fold)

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
        if copied is not None:
            model.set_weights(copied.get_weights())
            copied = None
        elif self._starts_from_probe(order, model) and not (run and run.checkpoints.exist()):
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
        run = run_of(self._out, source, order.seed)
        if not run.trained:
            raise NoTeacherError(f"its teacher, {source}, did not finish.")
        own = _order_of(source, Tuning(self.recipe, source, self._out).best, order.seed, run)
        recipe, validation = self._recipe(own), run.summary()["validation"]
        has_not_seen_it = not (self.corpus.folds or recipe.training.refit)
        if order.fold is None or has_not_seen_it:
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

    def _model_for(self, order: Order, tokenizer: Tokenizer | None) -> Task:
        recipe = self._recipe(order)
        if order.copied is None:
            arguments = recipe, tokenizer, order.seed, order.format_1, order.fold
            if tokenizer is not None or (order.fold is None and order.out_of_fold is None):
                self._reuse.forget()
                return self.build(*arguments)
            model = self._reuse.model(
                (order.name, order.trial, order.seed), lambda: self.build(*arguments)
            )
            if order.fold is None:
                self._reuse.forget()
            return model
        keras.utils.set_random_seed(order.seed)
        with self.workers.strategy.scope(), computing_in(recipe.training.precision):
            return keras.saving.deserialize_keras_object(order.copied | {"compile_config": None})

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
        fit_run(*given, (run, display) if run and display else None, spent, order.out_of_fold)
        return None


def _order_of(name: str, trial: int, seed: int, run: Run) -> Order:
    budget, source = run.budget.model_dump(), run.settings().get("pinned")
    return Order(name, trial, seed, budget, source, run.format_1)
