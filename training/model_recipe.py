"""One entry under a recipe's `models`: checking it, and making the model that it describes."""

import dataclasses
import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pydantic

from training.settings import Export, File, TokenizerSettings, Training
from zoo.errors import InputError, at_key
from zoo.options import Options, unknown
from zoo.registry import DECODERS, ENCODERS
from zoo.tasks.translator import Translator, load_translator
from zoo.text import Tokenizer

SIDES = {"encoder": ENCODERS, "decoder": DECODERS}


class Entry(Options):
    """A model's own keys. All its other keys are options of its encoder, its decoder or both."""

    architecture: str | None = None
    encoder: dict[str, Any] = {}
    decoder: dict[str, Any] = {}
    origin: File | None = pydantic.Field(None, alias="from")
    tie_embeddings: bool = True
    tokenizer: TokenizerSettings | None = None
    training: dict[str, Any] = {}


@dataclasses.dataclass(frozen=True)
class ModelRecipe:
    """A model with every default filled in: new (`sides` and `tokenizer`), or from `origin`."""

    training: Training
    origin: Path | None = None
    sides: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    tokenizer: TokenizerSettings | None = None
    tie_embeddings: bool = True

    def dump(self) -> dict[str, Any]:
        """As a recipe would spell it."""
        training = {"training": self.training.model_dump(mode="json")}
        if self.tokenizer is None:
            return {"from": str(self.origin), **training}
        tokenizer = self.tokenizer.model_dump(mode="json")
        own = {"tie_embeddings": self.tie_embeddings, "tokenizer": tokenizer}
        return {**self.sides, **own, **training}

    def build(self, tokenizer: Tokenizer | None, export: Export) -> Translator:
        options: dict[str, Any] = {"max_length": self.training.max_length}
        options |= export.model_dump(include={"beam", "length_penalty"})
        if self.origin is not None:
            earlier = load_translator(self.origin)
            model = Translator.from_config(earlier.get_config() | options)
            model.set_weights(earlier.get_weights())
            return model
        encoder, decoder = (_make(side, **self.sides[side]) for side in SIDES)
        assert tokenizer is not None
        return Translator(
            encoder, decoder, tokenizer, tie_embeddings=self.tie_embeddings, **options
        )


def _make(side: str, architecture: str, **options: Any) -> Any:
    return SIDES[side][architecture](**options)


def parse_model(
    values: Any,
    where: str,
    training: Mapping[str, Any],
    tokenizer: TokenizerSettings,
    folder: Path,
) -> ModelRecipe:
    """`training` and `tokenizer` are the recipe's, which the model may override."""
    if not isinstance(values, Mapping):
        raise InputError(f"{where}: expected keys with values, such as {{architecture: rnn}}.")
    own = {key: value for key, value in values.items() if key in Entry.names()}
    shared = {key: value for key, value in values.items() if key not in own}
    entry = Entry.parse(own, where, folder)
    with at_key(f"{where}.training"):
        overridden = Training.expand(training) | Training.expand(entry.training)
    settings = Training.parse(overridden, f"{where}.training")
    if entry.origin is not None:
        if extra := [key for key in values if key not in ("from", "training")]:
            raise InputError(
                f"{where}: `from` brings its own architecture and tokenizer. Remove '{extra[0]}'."
            )
        return ModelRecipe(settings, entry.origin)
    with at_key(where):
        sides = _parse_sides(entry, shared)
    return ModelRecipe(settings, None, sides, entry.tokenizer or tokenizer, entry.tie_embeddings)


def _parse_sides(entry: Entry, shared: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    given = {side: {"architecture": entry.architecture, **getattr(entry, side)} for side in SIDES}
    names = {side: options.pop("architecture") for side, options in given.items()}
    for side, name in names.items():
        if name is None:
            for key in shared:  # One of them may be the missing key, misspelt.
                if difflib.get_close_matches(str(key).lower(), ["architecture", "from", *SIDES]):
                    raise unknown("key", key, Entry.names())
            choices = ", ".join(sorted(SIDES[side]))
            raise InputError(f"the {side} has no `architecture`. Add one of: {choices}.")
    schemas = {side: SIDES[side][str(name)].Options for side, name in names.items()}
    known = Entry.names().union(*(schema.names() for schema in schemas.values()))
    for key in shared:
        if key not in known:
            raise _misplaced(key) or unknown("key", key, known)
    sides = {}
    for side, schema in schemas.items():
        options = {key: value for key, value in shared.items() if key in schema.names()}
        checked = schema.parse(options | given[side], side if given[side] else "")
        sides[side] = {"architecture": names[side], **checked.model_dump(mode="json")}
    return sides


def _misplaced(key: str) -> InputError | None:
    """The error for a key that is spelt right, but belongs somewhere else."""
    if key in Training.model_fields:
        return InputError(f"'{key}' belongs under `training:`. Write training: {{{key}: …}}.")
    for name, layer in (*ENCODERS.items(), *DECODERS.items()):
        if key in layer.Options.names():
            return InputError(f"'{key}' is an option of {name}, not of this model. Remove it.")
    return None
