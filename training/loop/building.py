"""From a model's recipe and the data to a Keras model."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from training.data.corpus import Corpus
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Export
from training.tasks.base import NEW_HEAD
from training.tasks.registry import TRAINING
from zoo.architectures.interfaces import SequenceLayer
from zoo.engine.exporting import check_holds, check_plain_export
from zoo.engine.task import Task
from zoo.keras_file import load_task
from zoo.pretrained import open_source
from zoo.pretrained.encoder_decoder import EncoderDecoderCheckpoint
from zoo.pretrained.presets import Preset
from zoo.private_apis import nested_layers
from zoo.tasks.encoding.encoder_features import (
    check_closed_encoder,
    check_freeze_layers,
    check_layer,
)
from zoo.tasks.ensemble import Ensemble
from zoo.tasks.fewer_layers import with_encoder_layers
from zoo.tasks.translate.translator import Translator
from zoo.text import Tokenizer
from zoo_io.errors import InputError, at_key
from zoo_io.exports.formats import split_variant
from zoo_io.exports.search_settings import SHORTLIST_UNDER_XLA


def check_model(recipe: ModelRecipe, corpus: Corpus, export: Export, where: str) -> None:
    """Find now what would stop `build_model` after other models have had their turn."""
    task = TRAINING[corpus.task]
    with at_key(where):
        task.check_model(recipe, corpus)
        if export.xla and recipe.options.get("shortlist"):
            raise InputError(SHORTLIST_UNDER_XLA)
    if recipe.augment and not task.free_texts(corpus):
        raise InputError(f"{where}.augment is for a model that reads text. Remove it.")
    if isinstance(recipe.teacher, Path):
        with at_key(f"{where}.teacher"):
            teacher = load_task(recipe.teacher)
            if task.name != teacher.TASK:
                raise InputError(f"that model's task is {teacher.TASK}, not {task.name}.")
            task.check_origin(teacher, corpus)
            if recipe.teacher_layers:
                with_encoder_layers(teacher, recipe.teacher_layers)
    if recipe.origin is not None:
        with at_key(f"{where}.from"):
            earlier = load_task(recipe.origin)
            if isinstance(earlier, Ensemble):
                raise InputError("an ensemble is not trained. Name one of its members.")
            if task.name != earlier.TASK:
                raise InputError(
                    f"that model's task is {earlier.TASK}, not {task.name}. {NEW_HEAD}"
                )
            task.check_origin(earlier, corpus)
    if recipe.pretrained is not None:
        key = "pretrained" if recipe.source == recipe.pretrained else "keras_hub"
        with at_key(f"{where}.{key}"):
            side = task.pretrained_side
            source = open_source(recipe.pretrained, recipe.sides[side])
            if source.side != side:
                raise InputError(
                    f"{recipe.source} brings the {source.side} of a model of text, and this "
                    f"recipe needs the {side}. Choose another model."
                )
            if isinstance(source, EncoderDecoderCheckpoint) and not recipe.brings_decoder:
                raise InputError(
                    f"{recipe.source} is an encoder-decoder, and is for a translator. For this "
                    "task, choose an encoder such as a BERT."
                )
            if isinstance(source, Preset):
                source.check()
                check_closed_encoder(recipe.options)
                for _, precision in map(split_variant, (export.precision, *export.also)):
                    check_plain_export(precision, export.xla)
        with at_key(where):
            check_layer(recipe.options.get("features"), source.layers)
            check_freeze_layers(recipe.options.get("freeze_layers", 0), source.layers)


def check_formats(model: Task, export: Export) -> None:
    """Refuse a new model that a format of `export.also` cannot hold.

    Whether a user's own layers convert shows only by trying it.
    """
    packages = {type(layer).__module__.partition(".")[0] for layer in nested_layers(model)}
    for name, precision in export.other_formats:
        check_holds(name, model)
        if packages - {"zoo", "keras", "keras_hub"}:
            with tempfile.TemporaryDirectory() as folder:
                model.export(folder, format=name, precision=precision)


def build_model(
    recipe: ModelRecipe,
    corpus: Corpus,
    tokenizer: Tokenizer | None,
    export: Export,
    format_1: bool = False,
) -> Task:
    """Return the model of a run. One that was begun in `format_1` gets the options of that time."""
    model = _assembled(recipe, corpus, tokenizer, export, format_1)
    if format_1 and (encoder := getattr(model, "encoder", None)) is not None:
        encoder.tuning = None  # Skipping padding would give its last steps other dropout masks.
    TRAINING[corpus.task].complete(model, recipe, corpus)
    return model


def _assembled(
    recipe: ModelRecipe, corpus: Corpus, tokenizer: Tokenizer | None, export: Export, format_1: bool
) -> Task:
    task = TRAINING[corpus.task]
    options = task.run_options(recipe, corpus, export)
    if recipe.origin is not None:
        earlier: Task = load_task(recipe.origin)
        config = task.continued_config(earlier.get_config(), corpus, format_1)
        model = earlier.from_config(config | options)
        model.set_weights(earlier.get_weights())
        return model

    def make_side(side: str, given: Mapping[str, Any]) -> SequenceLayer:
        if side == task.pretrained_side and recipe.pretrained is not None:
            return open_source(recipe.pretrained, given).load()
        own = dict(given)
        return task.architectures(side)[own.pop("architecture")](**own)

    if recipe.brings_decoder:
        encoder = open_source(str(recipe.pretrained), recipe.sides["encoder"]).load()
        return Translator.around(encoder, **{**recipe.options, **options})
    model_class = task.model_class(corpus)
    sides = {side: make_side(side, given) for side, given in recipe.sides.items()}
    arguments = task.new_model_arguments(recipe, corpus, tokenizer) | options
    if not format_1 and task.starts_from_probe(recipe, corpus, sides.get("encoder")):
        arguments = task.probe_start_arguments(corpus) | arguments
    return model_class(**sides, **{**arguments, **(model_class.FORMAT_1 if format_1 else {})})
