"""Training forecasters, which continue one or more time series."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from savedmodels.tasks.forecast.windows import as_lines, as_values
from training.data.parts import files_of
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Export
from training.recipe.top_level import Shared
from training.tasks.base import Baseline, TaskTraining, Validation, evenly_spaced
from training.tasks.forecast.corpus import ForecastLengths, SeriesCorpus, load_series
from training.tasks.forecast.drafting import ForecastDrafting
from training.tasks.writing import refuse_sampled_attention
from zoo_io.errors import InputError
from zoo_io.exports.by_length import call_in_batches
from zoo_io.files import write_text
from zoo_io.options import Count, Options
from zoo_io.series.reading import table_form

if TYPE_CHECKING:
    from zoo import Forecaster
    from zoo.text import Tokenizer


class ForecastRecipeKeys(Shared):
    forecast: ForecastLengths | None = None


class ForecastKeys(Options):
    patch: Count = 1
    apart: bool = False


class ForecastTraining(TaskTraining[SeriesCorpus, "Forecaster"]):
    name = "forecast"
    drafting = ForecastDrafting()
    RecipeKeys = ForecastRecipeKeys
    ModelKeys = ForecastKeys
    one_file = "one table that has the times and the values"
    sides = ("encoder", "decoder")
    reads_text = False

    def check_recipe(self, shared: Shared) -> None:
        super().check_recipe(shared)
        _lengths_of(shared)

    def result_settings(self, shared: Shared) -> dict[str, Any]:
        """Only a baseline depends on the season."""
        return {"forecast": _lengths_of(shared).model_dump(exclude={"season"})}

    def load_corpus(self, shared: Shared) -> SeriesCorpus:
        return load_series(files_of(shared.data, self.scoring), _lengths_of(shared))

    def save_made(self, corpus: SeriesCorpus, folder: Path) -> None:
        """Save the test rows after those that a model or a baseline reads first."""
        (test,), reach = corpus.tests, max(corpus.forecast.history, corpus.forecast.season or 1)
        write_text(folder / "test.csv", test.series.iloc[test.starts[0] - reach :].to_csv())

    def check_model(self, recipe: ModelRecipe, corpus: SeriesCorpus) -> None:
        refuse_sampled_attention(recipe)

    def check_origin(self, earlier: Forecaster, corpus: SeriesCorpus) -> None:
        if earlier.series != tuple(corpus.train.columns):
            raise InputError(f"that model forecasts other series: {', '.join(earlier.series)}.")

    def run_options(
        self, recipe: ModelRecipe, corpus: SeriesCorpus, export: Export
    ) -> dict[str, Any]:
        return corpus.forecast.model_dump(exclude={"season"})

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: SeriesCorpus, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        return {**recipe.options, "past": corpus.train}

    def continued_config(
        self, config: dict[str, Any], corpus: SeriesCorpus, format_1: bool
    ) -> dict[str, Any]:
        """The model takes the new data's step and decimal mark."""
        return config | {"past": config["past"] | table_form(corpus.train)}

    def paper_learning_rate(self, model: Forecaster, warmup_steps: int) -> float:
        return float((model.encoder.embedding_width * warmup_steps) ** -0.5)

    def validation(
        self, model: Forecaster, corpus: SeriesCorpus, metric: str, batch_tokens: int
    ) -> Callable[[], Validation]:
        """The loss is the mean error of whole forecasts, in standard deviations of the series."""
        windows = corpus.valid_set.picked(evenly_spaced(range(len(corpus.valid))))
        history, truth = windows.histories(model.options.history), as_values(windows.references)

        def validate() -> Validation:
            found = call_in_batches(model.serving.forecast_float64, {"history": history})[
                "forecast"
            ]
            loss = float(np.mean(np.abs(found - truth) / model.deviation))
            return Validation(loss, self.scoring.score(metric, as_lines(found), windows.references))

        return validate

    def baseline_settings(self, corpus: SeriesCorpus, shared: Shared) -> dict[str, Any]:
        return corpus.forecast.model_dump()

    def fit_baseline(
        self, name: str, corpus: SeriesCorpus, settings: Mapping[str, Any]
    ) -> Baseline:
        from training.tasks.forecast.baselines import fit_baseline

        return fit_baseline(name, corpus, settings)

    def is_current_baseline(self, description: Mapping[str, Any]) -> bool:
        """One that records no step has only float32, which could lose it the comparison."""
        return "step" in description


def _lengths_of(shared: Shared) -> ForecastLengths:
    if not isinstance(shared, ForecastRecipeKeys) or shared.forecast is None:
        raise InputError(
            "the task forecast needs the steps that it reads and writes, as in "
            "`forecast: {history: 48, horizon: 12}`."
        )
    return shared.forecast
