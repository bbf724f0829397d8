"""Making the model and the tokenizer that an order asks for, on the chief and the others alike."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras

from training.data.corpus import Corpus
from training.distributed.workers import Workers
from training.loop.building import build_model
from training.loop.orders import Order
from training.loop.reuse import Reuse
from training.loop.tokenizers import make_tokenizer
from training.recipe.loading import Recipe
from training.recipe.model_recipe import ModelRecipe
from zoo.engine.replicas import outside_any_scope
from zoo.engine.task import Task
from zoo.precision import computing_in
from zoo.pretrained import pinned
from zoo.text import Tokenizer


class ModelMaker:
    """Keeps what several fits can share: tokenizers, the last probe, and a run's compiled model."""

    def __init__(self, recipe: Recipe, corpus: Corpus, workers: Workers) -> None:
        self.recipe, self.corpus, self.workers = recipe, corpus, workers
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

    def _recipe(self, order: Order) -> ModelRecipe:
        recipe = self.recipe_of(order.name, order.trial, order.format_1)
        return dataclasses.replace(recipe, pretrained=order.pinned or recipe.pretrained)

    def _split(self, recipe: ModelRecipe, fold: int | None) -> Any:
        """Return the corpus of one fit: that of a fold, or of the model that is exported."""
        if fold is not None:
            return self.corpus.splits()[fold]
        return self.corpus.with_validation_in_training() if recipe.training.refit else self.corpus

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
