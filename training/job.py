"""Training and exporting the models of a recipe."""

import contextlib
import dataclasses
import gc
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from savedmodels.metrics import LABELS, blindness, choose_metric
from savedmodels.systems import BASELINES, System, TestSet, describe_failure
from training.baselines import train_baselines
from training.building import as_read_by, build_model, check_model
from training.corpus import Corpus
from training.display import Display
from training.fitting import fit_run
from training.folder import DATA, first_change, run_of, run_settings, write_recipe
from training.loading import load_data
from training.model_recipe import ModelRecipe
from training.publishing import in_other_precisions, publish_best
from training.recipe import Recipe
from training.run import Run
from training.series_corpus import SeriesCorpus
from training.settings import TokenizerSettings
from training.supervisor import DivergedError
from training.tuning import Tuning
from training.workers import Workers
from zoo import text
from zoo.errors import InputError, RunError, at_key
from zoo.files import lack_of_space
from zoo.keras_file import load_task
from zoo.options import unknown
from zoo.precision import computing_in
from zoo.text.placeholders import pattern_of

LEARNERS: dict[str, Any] = {
    "bpe": text.learn_bpe,
    "unigram": text.learn_unigram,
    "wordpiece": text.learn_wordpiece,
    "character": text.learn_characters,
    "word": text.learn_words,
}

log = logging.getLogger(__name__)


class Job:
    """A recipe whose input has been checked, on its way into a folder.

    Only the chief reads and writes that folder. It tells the other workers what to train.
    """

    def __init__(
        self, recipe: Recipe, out: Path, only: Sequence[str] | None, workers: Workers
    ) -> None:
        self.out, self.workers, task = out, workers, recipe.shared.task
        self.picked = [only] if isinstance(only, str) else list(only or recipe.models)
        for name in self.picked:
            if name not in [*recipe.models, *BASELINES.get(task, ())]:
                raise unknown("model", name, recipe.models)
        self.corpus = load_data(recipe.shared)
        answers = [example[-1] for example in self.corpus.valid]
        tested = [answer for test in self.corpus.tests for answer in test.references]
        self.metric = choose_metric(task, recipe.shared.metric, [*answers, *tested])
        self.recipe = recipe = recipe.with_metric(self.metric)
        if blind := blindness(self.metric, answers):
            log.warning(blind)
        self.tokenizers: dict[TokenizerSettings, text.Tokenizer] = {}
        candidates = [(name, one) for name in recipe.models for one in self._candidates(name)]
        for name, model in candidates:
            if name in self.picked:
                check_model(model, self.corpus, f"models.{name}")
            if model.tokenizer is not None and model.tokenizer.model is not None:
                self.tokenizers[model.tokenizer] = text.load_sentencepiece(model.tokenizer.model)
        self.digests = self.corpus.digests()
        self.settings = {name: run_settings(recipe, name, self.digests) for name in recipe.models}

    def tests(self) -> list[TestSet]:
        """With what the report checks them for."""
        protect = self.recipe.shared.tokenizer.protect if self.corpus.task == "translate" else False
        return [
            dataclasses.replace(
                one, seen=self.corpus.count_seen(one), placeholder=pattern_of(protect)
            )
            for one in self.corpus.tests
        ]

    def check_against_chief(self) -> None:
        own = {name: self.settings[name] for name in self.picked}
        chiefs = self.workers.from_chief(own)
        if change := first_change(chiefs, own):
            raise InputError(
                f"this worker differs from the chief in `models.{change[0]}`. Give every worker "
                "the same command, recipe and data."
            )

    def train(self) -> list[System]:
        """The picked models, and any others that this folder holds finished."""
        with self.workers.sharing_bad_input():
            if self.workers.is_chief:
                self._learn_tokenizers()
        if not self.workers.is_chief:
            self._follow()
            return []
        write_recipe(self.out, self.recipe)
        self.corpus.save_made(self.out / DATA)
        systems, baselines = [], self._baselines()
        for name in self.recipe.models:
            tuning, variant = self._tune(name), self.recipe.families[name].variant
            of = dict(zip(("of", "key", "value"), variant, strict=True)) if variant else None
            trial, trials = tuning.best, tuning.record()
            seeds = [
                dataclasses.replace(self._system(name, trial, seed, run), trials=trials, variant=of)
                for seed, run in self._runs(name).items()
                if name in self.picked or run.savedmodel.exists()
            ]
            seeds = publish_best(seeds, self._runs(name), self.out / "savedmodels" / name)
            systems += seeds
            for best in (one for one in seeds if one.chosen):
                systems += in_other_precisions(best, self.recipe.shared.export)
        self.workers.from_chief(None)
        return systems + baselines

    def _follow(self) -> None:
        while order := self.workers.from_chief():
            name, trial, seed, tokenizer = order
            with contextlib.suppress(DivergedError):
                tokenizer = keras.saving.deserialize_keras_object(tokenizer)
                self._fit(self._candidates(name)[trial], seed, tokenizer, None)
            gc.collect()

    def _baselines(self) -> list[System]:
        if self.corpus.task not in BASELINES:
            return []
        settings: dict[str, Any] = {"data": self.digests, "metric": self.metric}
        if isinstance(self.corpus, SeriesCorpus):
            settings |= self.corpus.forecast.model_dump()
        else:
            settings["class_weight"] = self.recipe.shared.training.class_weight
        recorded: dict[str, Any] = self._recorded(self.recipe) | {"models": {}}
        return train_baselines(self.corpus, self.out / "savedmodels", settings, recorded)

    def _recorded(self, whole: Recipe) -> dict[str, Any]:
        """The recipe for an export's `zoo.json`, from which `zoo predict` takes the columns."""
        recipe, columns = whole.dump(), self.corpus.columns.model_dump(exclude_defaults=True)
        if columns and isinstance(recipe["data"], str):
            recipe["data"] = {"name": recipe["data"], "columns": columns}
        return recipe

    def _runs(self, name: str) -> dict[int, Run]:
        return {seed: run_of(self.out, name, seed) for seed in self.recipe.shared.seeds}

    def tokenizer(self, recipe: ModelRecipe) -> text.Tokenizer | None:
        settings = recipe.tokenizer
        if settings is not None and settings not in self.tokenizers:
            protect = {"protect": settings.protect} if settings.protect else {}
            with at_key("tokenizer.size"):
                learnt = LEARNERS[settings.kind](self.corpus.texts(), settings.size, **protect)
            self.tokenizers[settings] = learnt
        return self.tokenizers[settings] if settings else None

    def _learn_tokenizers(self) -> None:
        for name in filter(self.picked.__contains__, self.recipe.models):
            if not all(run.trained for run in self._runs(name).values()):
                for recipe in self._candidates(name):
                    self.tokenizer(recipe)

    def _candidates(self, name: str) -> list[ModelRecipe]:
        """Its trials, or without tuning the model itself."""
        return [one for _, one in self.recipe.trials.get(name, ())] or [self.recipe.models[name]]

    def _tune(self, name: str) -> Tuning:
        """Run its trials with the first seed, unless that seed's run is made already."""
        tuning, seed = Tuning(self.recipe, name, self.out), self.recipe.shared.seeds[0]

        def train(number: int, run: Run, label: str) -> None:
            with self._display(label) as display:
                self._train(name, number, seed, run, display)

        if name in self.picked:
            tuning.run(train)
        return tuning

    def _display(self, label: str) -> Display:
        return Display(label, LABELS[self.corpus.task][self.metric])

    def _system(self, name: str, trial: int, seed: int, run: Run) -> System:
        label = name if len(self.recipe.shared.seeds) == 1 else f"{name}, seed {seed}"
        try:
            if run.savedmodel.exists():
                log.info(f"{label}: already trained")
            else:
                with self._display(label) as display:
                    self._finish(name, trial, seed, run, display)
        except (InputError, RunError):
            raise
        except Exception as error:  # One model's failure must not cost the others their turn.
            # Workers diverge together, but after a crash nobody knows where the others are.
            out_of_step = self.workers.count > 1 and not run.trained
            if lack_of_space(error) or (out_of_step and not isinstance(error, DivergedError)):
                raise
            log.debug("Traceback", exc_info=True)
            if isinstance(error, DivergedError):
                run.checkpoints.discard()  # They lead nowhere, and would bar other settings.
            log.warning(f"{label} failed. {describe_failure(error)}")
            return System(name=name, seed=seed, chosen=False, error=describe_failure(error))
        finally:
            gc.collect()  # A model's graphs hang in reference cycles.
        summary = run.summary()
        return System(
            name=name,
            seed=seed,
            chosen=False,
            savedmodel=run.savedmodel,
            keras=run.keras,
            steps=summary["steps"],
            train_seconds=summary["seconds"],
            curve=summary["curve"],
        )

    def _finish(self, name: str, trial: int, seed: int, run: Run, display: Display) -> None:
        """Train it, unless only its export is missing, and export it."""
        model = (
            load_task(run.keras) if run.trained else self._train(name, trial, seed, run, display)
        )
        run.checkpoints.discard()
        display.exporting()
        tuned = dataclasses.replace(self.recipe, models={name: self._candidates(name)[trial]})
        recipe, export = self._recorded(tuned) | {"seeds": [seed]}, self.recipe.shared.export
        model.export(run.savedmodel, precision=export.precision, xla=export.xla, recipe=recipe)

    def _train(self, name: str, trial: int, seed: int, run: Run, display: Display) -> Any:
        run.begin(self.settings[name])
        recipe = self._candidates(name)[trial]
        tokenizer = self.tokenizer(recipe)
        self.workers.from_chief([name, trial, seed, keras.saving.serialize_keras_object(tokenizer)])
        return self._fit(recipe, seed, tokenizer, (run, display))

    def build(self, recipe: ModelRecipe, tokenizer: Any, seed: int) -> tuple[Any, Corpus]:
        """A new model, and the data as it reads it."""
        corpus = as_read_by(recipe, self.corpus)
        keras.utils.set_random_seed(seed)
        with self.workers.strategy.scope(), computing_in(recipe.training.precision):
            return build_model(recipe, corpus, tokenizer, self.recipe.shared.export), corpus

    def _fit(
        self, recipe: ModelRecipe, seed: int, tokenizer: Any, output: tuple[Run, Display] | None
    ) -> Any:
        model, corpus = self.build(recipe, tokenizer, seed)
        fit_run(model, corpus, self.recipe.shared, recipe.training, seed, self.workers, output)
        return model
