"""Building and fitting one run at a time, on the chief and on every other worker alike."""

import contextlib
import dataclasses
import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from training.data.corpus import Corpus
from training.distributed.workers import Workers
from training.loop.building import build_model
from training.loop.display import Display
from training.loop.fitting import fit_run
from training.loop.supervisor import DivergedError
from training.recipe.loading import Recipe
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Budget, TokenizerSettings
from training.store.progress import Point
from training.store.run import Run
from zoo import text
from zoo.engine.task import Task
from zoo.keras_file import load_task
from zoo.precision import computing_in
from zoo.pretrained import pinned
from zoo_io.errors import at_key

LEARNERS: dict[str, Any] = {
    "bpe": text.learn_bpe,
    "unigram": text.learn_unigram,
    "wordpiece": text.learn_wordpiece,
    "character": text.learn_characters,
    "word": text.learn_words,
}


@dataclasses.dataclass(frozen=True)
class Order:
    """What the chief tells the workers to train. JSON holds each field."""

    name: str
    trial: int
    seed: int
    budget: dict[str, Any]
    tokenizer: Any = None  # a serialized tokenizer, for a new model
    pinned: str | None = None  # the `pretrained` model, at the commit that the run was begun with
    format_1: bool = False  # whether the run was begun in format 1
    extended: Any = None  # the serialized model of a finished run that is to be extended
    spent: Point | None = None  # the `step` and `seconds` at which that run ended


class Trainer:
    """The chief calls `train` and `extend`, while the other workers `follow`."""

    def __init__(self, recipe: Recipe, corpus: Corpus, workers: Workers) -> None:
        self.recipe, self.corpus, self.workers = recipe, corpus, workers
        self._tokenizers: dict[TokenizerSettings, text.Tokenizer] = {}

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

    def tokenizer(self, recipe: ModelRecipe) -> text.Tokenizer | None:
        """Load or learn the model's tokenizer, once for all models with the same settings."""
        settings = recipe.tokenizer
        if settings is None:
            return None
        if settings not in self._tokenizers and settings.model is not None:
            self._tokenizers[settings] = text.load_sentencepiece(settings.model)
        elif settings not in self._tokenizers:
            options: dict[str, Any] = {"protect": settings.protect} if settings.protect else {}
            with at_key("tokenizer.size"):
                self._tokenizers[settings] = LEARNERS[settings.kind](
                    self.corpus.texts(),
                    settings.size,
                    min_examples=settings.min_examples,
                    **options,
                )
        return self._tokenizers[settings]

    def build(
        self,
        recipe: ModelRecipe,
        tokenizer: text.Tokenizer | None,
        seed: int,
        format_1: bool = False,
    ) -> Task:
        """Return a new model, under the strategy and in the recipe's precision."""
        keras.utils.set_random_seed(seed)
        corpus, export = self.recipe.task.as_read_by(recipe, self.corpus), self.recipe.shared.export
        with self.workers.strategy.scope(), computing_in(recipe.training.precision):
            return build_model(recipe, corpus, tokenizer, export, format_1)

    def train(
        self, name: str, trial: int, seed: int, run: Run, settings: dict[str, Any], display: Display
    ) -> Task:
        """Begin or resume a run, train it to the end of its own budget, and return the model."""
        source = self.candidates(name)[trial].pretrained
        if source and not Path(source).exists():  # A name on the hub may move to other weights.
            settings = settings | {"pinned": pinned(source)}
        run.begin(settings)
        tokenizer = self.tokenizer(self.recipe_of(name, trial, run.format_1))
        order = Order(
            name,
            trial,
            seed,
            run.budget.model_dump(),
            tokenizer=keras.saving.serialize_keras_object(tokenizer),
            pinned=run.settings().get("pinned"),
            format_1=run.format_1,
        )
        self.workers.from_chief(dataclasses.asdict(order))
        return self._fit(order, self._model_for(order, tokenizer), (run, display))

    def extend(self, name: str, trial: int, seed: int, run: Run, display: Display) -> Task:
        """Train the extension of a finished run, and return the model."""
        earlier, summary = load_task(run.keras), run.summary()
        order = Order(
            name,
            trial,
            seed,
            run.extension.budget.model_dump(),
            extended=keras.saving.serialize_keras_object(earlier),
            spent={"step": summary["steps"], "seconds": summary["seconds"]},
        )
        self.workers.from_chief(dataclasses.asdict(order))
        model = self._model_for(order, None)
        model.set_weights(earlier.get_weights())
        del earlier
        return self._fit(order, model, (run.extension, display))

    def follow(self) -> None:
        """Train what the chief orders, until it dismisses the workers."""
        while message := self.workers.from_chief():
            order = Order(**message)
            with contextlib.suppress(DivergedError):
                tokenizer = keras.saving.deserialize_keras_object(order.tokenizer)
                self._fit(order, self._model_for(order, tokenizer), None)
            gc.collect()

    def dismiss(self) -> None:
        self.workers.from_chief(None)

    def _model_for(self, order: Order, tokenizer: text.Tokenizer | None) -> Task:
        recipe = self.recipe_of(order.name, order.trial, order.format_1)
        if order.extended is None:
            recipe = dataclasses.replace(recipe, pretrained=order.pinned or recipe.pretrained)
            return self.build(recipe, tokenizer, order.seed, order.format_1)
        keras.utils.set_random_seed(order.seed)
        with self.workers.strategy.scope(), computing_in(recipe.training.precision):
            return keras.saving.deserialize_keras_object(order.extended | {"compile_config": None})

    def _fit(self, order: Order, model: Task, output: tuple[Run, Display] | None) -> Task:
        recipe = self.candidates(order.name)[order.trial]
        shared = self.recipe.shared.model_copy(update={"budget": Budget(**order.budget)})
        spent = order.spent or ({"step": 0, "seconds": 0.0} if recipe.origin else None)
        corpus = self.recipe.task.as_read_by(recipe, self.corpus)
        fit_run(model, corpus, shared, recipe.training, order.seed, self.workers, output, spent)
        return model
