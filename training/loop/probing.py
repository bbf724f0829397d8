"""Probes: a frozen encoder reads each text once, and scikit-learn fits a linear head on that."""

import collections
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from training.data.corpus import AnnotatedCorpus
from training.recipe.model_recipe import ModelRecipe
from training.tasks.answering import LinearAnswering
from training.tasks.held_out import Choice
from training.tasks.linear_models import fit_linear_model
from training.tasks.registry import TRAINING
from training.tasks.vector_matrix import VectorMatrices
from zoo import EncoderTask
from zoo_io.tables.cells import Example

EXAMPLES_AT_ONCE = 1024  # between two reports of progress
STARTING_EXAMPLES = 20_000  # the most from which the head of a fine-tuned model starts, by default
STARTING_STRENGTH = 3.0  # A cautious head leaves the encoder something to learn.
READING_OPTIONS = {
    "sentence",
    "pooling",
    "pair_reading",
    "window",
    "long_text_window",
    "max_length",
}

Report = Callable[[int, int], None]  # takes the number of examples that are embedded, and of all


class Probing:
    """Keeps the vectors, which a probe shares with its folds and the models that start from it."""

    def __init__(self, metric: str) -> None:
        self._metric = metric
        self._vectors: dict[str, dict[Example, np.ndarray]] = collections.defaultdict(dict)

    def vectors(
        self,
        model: EncoderTask,
        recipe: ModelRecipe,
        examples: Sequence[Example],
        report: Report | None = None,
    ) -> np.ndarray:
        """Return what the head reads of each example. The encoder must be as it was loaded."""
        known, texts = self._vectors[_reading(model, recipe)], len(model.options.text_fields)
        new = {
            example[:texts]: example[:-1] for example in examples if example[:texts] not in known
        }
        # Batches of about equally long texts spend nothing on padding.
        waiting = sorted(new, key=lambda key: (-sum(map(len, key)), key))
        for start in range(0, len(waiting), EXAMPLES_AT_ONCE):
            if report:
                report(start, len(waiting))
            keys = waiting[start : start + EXAMPLES_AT_ONCE]
            found = model.read_out([new[key] for key in keys]).vectors
            known.update(zip(keys, found, strict=True))
        return np.array([known[example[:texts]] for example in examples])

    def matrices_of(
        self,
        model: EncoderTask,
        recipe: ModelRecipe,
        corpus: AnnotatedCorpus,
        report: Report | None = None,
    ) -> VectorMatrices:
        options: Any = model.options
        return VectorMatrices(
            corpus,
            lambda examples: self.vectors(model, recipe, examples, report),
            self.answering(recipe, corpus),
            TRAINING[corpus.task].extra_examples(recipe, corpus),
            compares_pairs=options.pair_reading == "apart",
        )

    def answering(self, recipe: ModelRecipe, corpus: AnnotatedCorpus) -> LinearAnswering:
        task = TRAINING[corpus.task]
        answering = task.answering(corpus, self._metric, None, recipe.training.class_weight)
        assert isinstance(answering, LinearAnswering)
        return answering

    def fit(
        self, model: EncoderTask, recipe: ModelRecipe, corpus: AnnotatedCorpus, report: Report
    ) -> Choice:
        """Give a probe the head that held-out examples choose, and calibrate it."""
        answering = self.answering(recipe, corpus)
        matrices, linear, choice = fit_linear_model(
            corpus.sampled(recipe.options.get("probe_examples")),
            answering,
            lambda split: self.matrices_of(model, recipe, split, report),
            recipe.training.refit,
        )
        answering.set_head(model, matrices.restored(linear))
        answering.apply(model, choice.assessment["calibration"])
        return choice

    def start(
        self,
        model: EncoderTask,
        recipe: ModelRecipe,
        corpus: AnnotatedCorpus,
        report: Report,
        strength: float | None = None,
    ) -> None:
        """Give a model a head that is fitted on the training examples alone."""
        answering = self.answering(recipe, corpus)
        sample = corpus.sampled(recipe.options.get("probe_examples", STARTING_EXAMPLES))
        matrices = self.matrices_of(model, recipe, sample, report)
        linear = answering.fit_linear(
            matrices.train, matrices.examples, strength or STARTING_STRENGTH
        )
        answering.set_head(model, matrices.restored(linear))
        answering.start_fine_tuning(model, matrices.vectors, matrices.examples)


def _reading(model: EncoderTask, recipe: ModelRecipe) -> str:
    """Return a key that is equal for the models which give a text the same vector."""
    options = model.options.model_dump(mode="json", include=READING_OPTIONS)
    pools_states = model.features.frozen and model.sentence_pooling is None
    source = model.encoder.origin or recipe.pretrained
    # A pooler that the checkpoint lacks is random, and so differs between seeds.
    poolers = model.readout.heads().keys() & {"pooler"} if model.readout else ()
    pooler = [float(model.encoder.summary_layers()[name].kernel[0, 0]) for name in poolers]
    return json.dumps([source, options, pools_states, pooler, model.encoder.compute_dtype])
