"""One entry under a recipe's `models`, checked and with every default filled in."""

import dataclasses
import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic

from training.recipe.schema import File, TokenizerSettings, Training, as_list
from zoo.keras_file import read_config
from zoo.registry import DECODERS, ENCODERS, Registry
from zoo.tasks.encoding.encoder_features import EncoderFeatureOptions
from zoo.tasks.generate_images import ImageGeneratorOptions
from zoo_io.defaults import PretrainingObjective
from zoo_io.errors import InputError, at_key
from zoo_io.options import Count, unknown

SIDES = {"encoder": ENCODERS, "decoder": DECODERS}
CHANGEABLE = ("dropout", "attention_dropout")  # in a pretrained encoder
TRANSLATING = ("translate", "parse")
TWO_SIDED = (*TRANSLATING, "forecast")
READING = (*TWO_SIDED, "classify", "tag", "pretrain")
OF_TEXT = (*TRANSLATING, "classify", "tag", "pretrain", "language-model")
# The tasks that a key is for, and then the keys that are options of the task itself.
ONLY_FOR = {
    **dict.fromkeys(("pretrained", "tokenizer"), OF_TEXT),
    **dict.fromkeys(EncoderFeatureOptions.names(), OF_TEXT[:-1]),
    "encoder": READING,
    "sources": ("translate",),
    "decoder": (*TWO_SIDED, "language-model"),
    "tie_embeddings": (*TRANSLATING, "language-model"),
    "objective": ("pretrain",),
    "alignment_weight": ("translate",),
    "sampled_softmax": ("language-model",),
    "patch": ("forecast",),
    "apart": ("forecast",),
    "window": ("classify",),
    "split_sentences": ("translate",),
    "cap_length": TRANSLATING,
}
CHOSEN_BY_THE_MODEL = ("window", "split_sentences", "cap_length")  # unless the recipe gives them
OF_THE_TASK = list(ONLY_FOR)[list(ONLY_FOR).index("tie_embeddings") :]


class Entry(EncoderFeatureOptions):
    """A model's own keys. All its other keys are options of its encoder, its decoder or both."""

    architecture: str | None = None
    encoder: dict[str, Any] = {}
    decoder: dict[str, Any] = {}
    origin: File | None = pydantic.Field(None, alias="from")
    pretrained: str | None = None
    objective: PretrainingObjective | None = None
    tie_embeddings: bool = True
    alignment_weight: pydantic.NonNegativeFloat = 0.0
    sampled_softmax: pydantic.PositiveInt | None = None
    sources: Annotated[list[str], pydantic.BeforeValidator(as_list)] = []
    patch: Count = 1
    apart: bool = False
    window: Annotated[int, pydantic.Field(ge=6)] | None = None
    split_sentences: bool | None = None
    cap_length: bool | None = None
    tokenizer: TokenizerSettings | None = None
    training: dict[str, Any] = {}


@dataclasses.dataclass(frozen=True)
class ModelRecipe:
    """A model that is new, or has a `pretrained` encoder, or goes on from `origin`."""

    training: Training
    origin: Path | None = None
    sides: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    tokenizer: TokenizerSettings | None = None
    pretrained: str | None = None
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # of its task
    given: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)  # of `training`

    def dump(self) -> dict[str, Any]:
        """As a recipe would spell it."""
        spelt = {
            "from": self.origin and str(self.origin),
            "pretrained": self.pretrained,
            **self.sides,
            **self.options,
            "tokenizer": self.tokenizer and self.tokenizer.model_dump(mode="json"),
            "training": self.training.model_dump(mode="json"),
        }
        return {key: value for key, value in spelt.items() if value is not None}


def parse_model(
    values: Any,
    where: str,
    task: str,
    training: Mapping[str, Any],
    tokenizer: TokenizerSettings,
    folder: Path,
) -> ModelRecipe:
    """`training` and `tokenizer` are the recipe's, which the model may override."""
    if not isinstance(values, Mapping):
        raise InputError(f"{where}: expected keys with values, such as {{architecture: rnn}}.")
    own = {key: value for key, value in values.items() if key in Entry.names()}
    shared = {key: value for key, value in values.items() if key not in own}
    side = pretrained_side(task)
    if isinstance(own.get(side), Mapping) and "pretrained" in own[side]:
        own[side] = dict(own[side])
        own["pretrained"] = own[side].pop("pretrained")
    if isinstance(own.get("pretrained"), Path):
        own["pretrained"] = str(own["pretrained"])
    entry = Entry.parse(own, where, folder)
    with at_key(where):
        _check_keys(entry, {**values, **own}, task)
        features = _features(entry)
    with at_key(f"{where}.training"):
        gentle = Training.PRESETS["fine-tune"] if features == "fine-tune" else {}
        overridden = {**gentle, **Training.expand(training), **Training.expand(entry.training)}
    settings = Training.parse(overridden, f"{where}.training")
    if settings.class_weight and task != "classify":
        raise InputError(f"{where}.training: class_weight is for the task classify. Remove it.")
    model = ModelRecipe(settings, given=frozenset(overridden))
    if entry.origin is not None:
        return dataclasses.replace(model, origin=entry.origin)

    if task == "generate-images":
        with at_key(where):
            return dataclasses.replace(model, options=_parse_gan(entry, shared))
    with at_key(where):
        sides = _parse_sides(entry, shared, task)
    options = {key: getattr(entry, key) for key in OF_THE_TASK if task in ONLY_FOR[key]}
    for key in CHOSEN_BY_THE_MODEL:
        if getattr(entry, key) is None:
            options.pop(key, None)
    options |= {"sources": entry.sources} if entry.sources else {}
    learnt = entry.tokenizer or tokenizer if task in OF_TEXT else None
    if entry.pretrained is None:
        return dataclasses.replace(model, sides=sides, tokenizer=learnt, options=options)
    if task in READING:
        options |= {"features": features, "freeze_embeddings": entry.freeze_embeddings}
    return dataclasses.replace(
        model,
        sides=sides,
        tokenizer=learnt if task == "translate" else None,
        pretrained=_located(entry.pretrained, folder),
        options=options,
    )


def pretrained_side(task: str) -> str:
    return "encoder" if task in READING else "decoder"


def architectures(side: str, task: str) -> Registry:
    """Those that can be that side. ELMo is trained as a language model, and used as an encoder."""
    if task in READING:
        return SIDES[side]
    both = Registry(side)
    both.update(DECODERS, elmo=ENCODERS["elmo"])
    return both


def _check_keys(entry: Entry, values: Mapping[str, Any], task: str) -> None:
    for key in values:
        if task not in ONLY_FOR.get(key, [task]):
            raise InputError(f"'{key}' is for the task {' or '.join(ONLY_FOR[key])}. Remove it.")
        if entry.origin is not None and key not in ("from", "training"):
            raise InputError(f"`from` brings its own architecture and tokenizer. Remove '{key}'.")
        if entry.pretrained is None and key in EncoderFeatureOptions.names():
            raise InputError(f"'{key}' is for a `pretrained` encoder. Remove it.")
        brought = {"architecture": task not in TWO_SIDED, "tokenizer": task != "translate"}
        if entry.pretrained and brought.get(key):
            raise InputError(f"`pretrained` brings its own {key}. Remove '{key}'.")


def _features(entry: Entry) -> Any:
    if entry.origin is not None:  # A missing file gets its error with the recipe's other files.
        return read_config(entry.origin).get("features") if entry.origin.exists() else None
    return "fine-tune" if entry.pretrained and entry.features is None else entry.features


def _located(source: str, folder: Path) -> str:
    """A path is relative to the recipe; what is no path is a Hugging Face name."""
    path = (folder / Path(source).expanduser()).absolute()
    is_path = path.exists() or source.startswith((".", "~")) or source.endswith(".keras")
    return str(path) if is_path else source


def _parse_gan(entry: Entry, options: Mapping[str, Any]) -> dict[str, Any]:
    if entry.architecture not in ("sagan", None):
        raise unknown("architecture for images", entry.architecture, ["sagan"])
    for key in options.keys() & Training.model_fields:
        raise InputError(str(_misplaced(key)))
    return {"architecture": "sagan", **ImageGeneratorOptions.parse(options).model_dump()}


def _parse_sides(entry: Entry, shared: Mapping[str, Any], task: str) -> dict[str, dict[str, Any]]:
    side = pretrained_side(task)
    wanted = list(SIDES) if task in TWO_SIDED else [side]
    if entry.pretrained is None:
        return _parse_new(entry, shared, task, wanted, entry.architecture)
    changes = entry.encoder if task in TWO_SIDED else {**shared, **getattr(entry, side)}
    for key in changes:
        if key not in CHANGEABLE:
            fixed = InputError(f"a pretrained {side} keeps its '{key}'. Remove it.")
            is_option = any(key in layer.Options.names() for layer in ENCODERS.values())
            raise (
                fixed
                if is_option
                else _misplaced(key) or unknown("key", key, {*Entry.names(), *CHANGEABLE})
            )
    if task not in TWO_SIDED:
        return {side: dict(changes)}
    decoder = _parse_new(entry, shared, task, ["decoder"], entry.architecture or "transformer")
    return {"encoder": dict(changes), **decoder}


def _parse_new(
    entry: Entry, shared: Mapping[str, Any], task: str, wanted: list[str], architecture: str | None
) -> dict[str, dict[str, Any]]:
    given = {side: {"architecture": architecture, **getattr(entry, side)} for side in wanted}
    names = {side: options.pop("architecture") for side, options in given.items()}
    for side, name in names.items():
        if name is None:
            for key in shared:  # One of them may be the missing key, misspelt.
                starts = ["architecture", "from", "pretrained", *SIDES]
                if difflib.get_close_matches(str(key).lower(), starts):
                    raise unknown("key", key, Entry.names())
            choices = ", ".join(sorted(architectures(side, task)))
            raise InputError(f"the {side} has no `architecture`. Add one of: {choices}.")
    schemas = {side: architectures(side, task)[str(name)].Options for side, name in names.items()}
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
    for side, layers in SIDES.items():
        for name, layer in layers.items():
            if key in layer.Options.names():
                return InputError(
                    f"'{key}' is an option of {name}'s {side}, not of this model. Remove it."
                )
    return None
