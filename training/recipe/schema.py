"""The sections of a recipe."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic

from training.data.catalogue import DATA_SETS
from zoo_io.columns import Columns
from zoo_io.defaults import (
    BATCH_TOKENS,
    FINE_TUNING_TOKENS,
    GAN_LEARNING_RATE,
    MAX_LENGTH,
    MUON_LEARNING_RATE,
    MUON_WEIGHT_DECAY,
    WARMUP_STEPS,
    Precision,
)
from zoo_io.exports.formats import SAVEDMODEL, Variant, split_variant
from zoo_io.exports.search_settings import MAX_BEAM, Searching
from zoo_io.images import LARGEST_SIDE
from zoo_io.options import Count, Options, Probability, unknown
from zoo_io.tables.table import FileSettings
from zoo_io.text.placeholders import pattern_of
from zoo_io.wording import counted

LEARNING_RATES = {
    "muon": MUON_LEARNING_RATE,
    "adam": 0.002,
    "adamw": 0.002,
    "gan-adam": GAN_LEARNING_RATE,
    "sgd": 0.5,
}


def _beside_the_recipe(path: Path, info: pydantic.ValidationInfo) -> Path:
    return (Path(info.context or ".") / path.expanduser()).absolute()


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _languages(value: Any) -> Any:
    """YAML reads Norwegian's `no` as false."""
    value = _words(value)
    return ["no" if one is False else one for one in value] if isinstance(value, list) else value


def _patterns(value: Any) -> Any:
    return value if isinstance(value, bool) else as_list(value)


File = Annotated[Path, pydantic.AfterValidator(_beside_the_recipe)]


class Files(Options):
    """One `file`, or the two sides of parallel text."""

    file: File | None = None
    source: File | None = None
    target: File | None = None
    links: File | None = None
    sheet: str | int | None = None
    encoding: str | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _a_path_is_a_file(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str | Path) else value

    @pydantic.model_validator(mode="after")
    def _one_or_two(self) -> Self:
        given = [one is not None for one in (self.file, self.source, self.target)]
        if given not in ([True, False, False], [False, True, True]):
            raise ValueError("give one file, or two as in {source: train.en, target: train.de}.")
        if self.links and self.file:
            raise ValueError("`links` go with two files of lines, `source` and `target`.")
        return self


ListOfFiles = Annotated[list[Files], pydantic.BeforeValidator(as_list)]


class Data(Options):
    """A catalogue name, or files."""

    name: str | None = None
    train: ListOfFiles = []
    valid: ListOfFiles = []
    test: ListOfFiles = []
    unlabelled: ListOfFiles = []  # texts without answers, which a teacher answers for its student
    columns: pydantic.SerializeAsAny[Columns] = Columns()
    languages: Annotated[list[str], pydantic.BeforeValidator(_languages)] = []
    size: int | None = pydantic.Field(None, ge=8, le=LARGEST_SIDE, multiple_of=4)  # of images
    sheet: str | int | None = None
    encoding: str | None = None

    def files(self) -> Iterator[tuple[str, Files]]:
        """Yield each entry under `train`, `valid` and `test`, with the name of its part."""
        for part in ("train", "valid", "test"):
            yield from ((part, files) for files in getattr(self, part))

    def settings(self, files: Files) -> FileSettings:
        """Return how to read one entry, whose own sheet and encoding overrule the shared ones."""
        return FileSettings(
            files.sheet or self.sheet, files.encoding or self.encoding, self.languages
        )

    def given_keys(self) -> set[str]:
        """Return the keys that have values, as in `size`, `links` and `columns.record`."""
        of_columns = {f"columns.{key}" for key, value in self.columns if value}
        of_files = {key for _, files in self.files() for key, value in files if value}
        return {key for key, value in self if value} | of_columns | of_files

    @pydantic.model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.name is None and not self.train:
            raise ValueError("add `train: FILE`, or `train: {source: FILE, target: FILE}`.")
        if self.name is not None and self.name not in DATA_SETS:
            raise unknown("data set", self.name, DATA_SETS)
        if self.name is not None and (self.train or self.valid or self.test):
            raise ValueError("give a data set's name or files, not both.")
        return self


class TokenizerSettings(Options):
    kind: Literal["bpe", "unigram", "wordpiece", "character", "word", "sentencepiece"] = "bpe"
    size: Count = 4000
    min_examples: Count = 2  # A word that fewer distinct examples hold is spelt in smaller tokens.
    model: File | None = None
    protect: Annotated[bool | tuple[str, ...], pydantic.BeforeValidator(_patterns)] = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _a_file_is_sentencepiece(cls, values: Any) -> Any:
        given = isinstance(values, Mapping) and values.get("model")
        return {"kind": "sentencepiece", **values} if given else values

    @pydantic.model_validator(mode="after")
    def _sentencepiece_is_a_file(self) -> Self:
        if (self.kind == "sentencepiece") != (self.model is not None):
            raise ValueError("an existing model is given as {kind: sentencepiece, model: FILE}.")
        if pattern_of(self.protect) and self.kind not in ("bpe", "unigram", "character"):
            raise ValueError("`protect` needs the kind bpe, unigram or character.")
        return self


class Budget(Options):
    minutes: pydantic.PositiveFloat | None = None
    steps: Count | None = None
    epochs: pydantic.PositiveFloat | None = None
    total_minutes: pydantic.PositiveFloat | None = None  # of the whole command, downloads aside

    @pydantic.model_validator(mode="after")
    def _one_unit(self) -> Self:
        if sum(amount is not None for _, amount in self) != 1:
            raise ValueError("give exactly one of minutes, steps, epochs and total_minutes.")
        return self

    @property
    def unit(self) -> str:
        return next(unit for unit, amount in self if amount is not None)

    def exceeds(self, other: Self) -> bool:
        """Return whether this budget is the larger of two in the same unit."""
        return self.unit == other.unit and getattr(self, self.unit) > getattr(other, self.unit)

    def __str__(self) -> str:
        return counted(getattr(self, self.unit), self.unit.replace("_", " "))


class Training(Options):
    optimizer: Literal["muon", "adam", "adamw", "gan-adam", "sgd"] = "muon"
    schedule: Literal["linear", "inverse-sqrt", "constant"] = "linear"
    learning_rate: pydantic.PositiveFloat | None = None  # null: from the width
    warmup_steps: Count = WARMUP_STEPS
    weight_decay: pydantic.NonNegativeFloat = 0.0
    clip_norm: pydantic.PositiveFloat | None = 1.0
    label_smoothing: Probability = 0.1
    class_weight: Literal["balanced"] | None = None
    batch_tokens: Count = BATCH_TOKENS
    micro_batch_tokens: Count | None = None  # on one replica at once; null: its whole share
    max_length: int = pydantic.Field(default=MAX_LENGTH, ge=2)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    validations: Count = 8
    patience: Count | None = 4
    average: Count = 1
    max_steps: Count | None = None  # The budget ends here, if it has not ended before.
    blend: float = pydantic.Field(default=0.0, ge=0, lt=1)  # the share of the starting weights
    refit: bool = False  # whether a model is validated, and then trained anew on all examples

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": dict(
            optimizer="adam",
            schedule="inverse-sqrt",
            learning_rate=None,
            warmup_steps=4000,
            weight_decay=0.0,
            clip_norm=None,
            validations=72,  # every ten minutes of the base model's twelve hours
            patience=None,
            average=5,
        ),
        "fine-tune": dict(
            optimizer="adamw", learning_rate=None, batch_tokens=FINE_TUNING_TOKENS, validations=4
        ),
    }

    @classmethod
    def defaults_for(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        optimizer = str(values.get("optimizer", "muon"))
        return {
            "learning_rate": LEARNING_RATES.get(optimizer),
            "weight_decay": MUON_WEIGHT_DECAY if optimizer == "muon" else 0.0,
        }

    @pydantic.model_validator(mode="after")
    def _enough_to_average(self) -> Self:
        if self.average > self.validations:
            raise ValueError(
                f"average {self.average} needs as many checkpoints, and there is one for each of "
                f"{self.validations} validations. Raise validations or lower average."
            )
        return self


class Export(Options):
    precision: Precision = "float32"
    also: Annotated[list[Variant], pydantic.BeforeValidator(_words)] = []
    xla: bool = False
    beam: int = pydantic.Field(default=Searching().beam, ge=1, le=MAX_BEAM)
    length_penalty: pydantic.NonNegativeFloat = Searching().length_penalty

    @property
    def other_formats(self) -> list[tuple[str, Precision]]:
        """The format and precision of each of `also` that is no SavedModel."""
        return [form for form in map(split_variant, self.also) if form[0] != SAVEDMODEL]

    @property
    def lowers_precision(self) -> bool:
        return {self.precision, *self.also} != {"float32"}
