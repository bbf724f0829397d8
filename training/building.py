"""From a model's recipe and the data to a Keras model."""

from typing import Any

from training.corpus import Corpus
from training.model_recipe import SIDES, ModelRecipe
from training.settings import Export
from zoo.architectures import Encoder
from zoo.errors import InputError, at_key
from zoo.keras_file import load_task
from zoo.pretrained import open_source
from zoo.tasks.features import check_layer
from zoo.tasks.loading import TASKS
from zoo.text import Tokenizer


def check_model(recipe: ModelRecipe, corpus: Corpus, where: str) -> None:
    """Find now what would stop `build_model` after other models have had their turn."""
    if recipe.origin is not None:
        with at_key(f"{where}.from"):
            _check_origin(load_task(recipe.origin), corpus)
    if recipe.pretrained is not None:
        with at_key(f"{where}.pretrained"):
            source = open_source(recipe.pretrained, recipe.sides["encoder"])
        with at_key(where):
            check_layer(recipe.options["features"], source.layers)
    if recipe.options.get("objective") == "tlm" and corpus.fields != 2:
        raise InputError(
            f"{where}: the objective tlm needs parallel text. Give `data.train` a source and a "
            "target."
        )


def _check_origin(earlier: Any, corpus: Corpus) -> None:
    remedy = "Write `pretrained:` for `from:`, to keep the encoder and train a new head."
    if corpus.task != earlier.TASK:
        raise InputError(f"that model's task is {earlier.TASK}, not {corpus.task}. {remedy}")
    if new := [label for label in corpus.labels if label not in earlier.labels]:
        raise InputError(f"that model lacks the label '{new[0]}'. {remedy}")
    if corpus.task == "classify" and earlier.takes_pairs != (corpus.fields == 3):
        raise InputError(f"only one of that model and this data has pairs of texts. {remedy}")


def build_model(
    recipe: ModelRecipe, corpus: Corpus, tokenizer: Tokenizer | None, export: Export
) -> Any:
    task, options = TASKS[corpus.task], {"max_length": recipe.training.max_length}
    if corpus.task == "translate":
        options |= export.model_dump(include={"beam", "length_penalty"})
    if corpus.task == "classify":
        options |= recipe.training.model_dump(include={"class_weight"})
    if recipe.origin is not None:
        earlier = load_task(recipe.origin)
        model = task.from_config(earlier.get_config() | options)
        model.set_weights(earlier.get_weights())
        return model

    sides = {
        side: Encoder.from_pretrained(recipe.pretrained, **own)
        if side == "encoder" and recipe.pretrained is not None
        else _make(side, **own)
        for side, own in recipe.sides.items()
    }
    return task(
        **sides,
        tokenizer=tokenizer,
        **{**recipe.options, **_of_the_data(recipe, corpus)},
        **options,
    )


def _of_the_data(recipe: ModelRecipe, corpus: Corpus) -> dict[str, Any]:
    if corpus.task == "classify":
        return {"labels": corpus.labels, "pairs": corpus.fields == 3}
    if corpus.task == "pretrain" and corpus.fields == 2:
        return {"objective": recipe.options["objective"] or "tlm"}
    return {"labels": corpus.labels} if corpus.labels else {}


def _make(side: str, architecture: str, **options: Any) -> Any:
    return SIDES[side][architecture](**options)
