"""The sections of a recipe."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic

from training.catalogue import DATA_SETS
from zoo.options import Count, Options, Probability, unknown
from zoo.tasks.optimizers import MUON_WEIGHT_DECAY
from zoo.tasks.schedule import Schedule
from zoo.tasks.translator import BATCH_TOKENS, TranslatorOptions
from zoo.tasks.translator_signatures import MAX_BEAM

_TRANSLATOR, _SCHEDULE = TranslatorOptions(), Schedule()
LEARNING_RATES = {"muon": _SCHEDULE.learning_rate, "adam": 0.002, "sgd": 0.5}


def _beside_the_recipe(path: Path, info: pydantic.ValidationInfo) -> Path:
    return (Path(info.context or ".") / path.expanduser()).absolute()


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


File = Annotated[Path, pydantic.AfterValidator(_beside_the_recipe)]


class FilePair(Options):
    source: File
    target: File
    encoding: str | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _two_files(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError("give two files of lines, as in {source: train.en, target: train.de}.")
        return value


FilePairs = Annotated[list[FilePair], pydantic.BeforeValidator(as_list)]


class Data(Options):
    """A catalogue name, or files."""

    name: str | None = None
    train: FilePairs = []
    valid: FilePairs = []
    test: FilePairs = []
    encoding: str | None = None

    @pydantic.model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.name is None and not self.train:
            raise ValueError("add `train: {source: FILE, target: FILE}`.")
        if self.name is not None and self.name not in DATA_SETS:
            raise unknown("data set", self.name, DATA_SETS)
        if self.name is not None and (self.train or self.valid or self.test):
            raise ValueError("give a data set's name or files, not both.")
        return self


class TokenizerSettings(Options):
    kind: Literal["bpe", "unigram", "wordpiece", "character", "word", "sentencepiece"] = "bpe"
    size: Count = 4000
    model: File | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _a_file_is_sentencepiece(cls, values: Any) -> Any:
        given = isinstance(values, Mapping) and values.get("model")
        return {"kind": "sentencepiece", **values} if given else values

    @pydantic.model_validator(mode="after")
    def _sentencepiece_is_a_file(self) -> Self:
        if (self.kind == "sentencepiece") != (self.model is not None):
            raise ValueError("an existing model is given as {kind: sentencepiece, model: FILE}.")
        return self


class Budget(Options):
    minutes: pydantic.PositiveFloat | None = None
    steps: Count | None = None
    epochs: pydantic.PositiveFloat | None = None

    @pydantic.model_validator(mode="after")
    def _one_unit(self) -> Self:
        if [self.minutes, self.steps, self.epochs].count(None) != 2:
            raise ValueError("give exactly one of minutes, steps and epochs.")
        return self


class Training(Options):
    optimizer: Literal["muon", "adam", "sgd"] = "muon"
    schedule: Literal["linear", "inverse-sqrt", "constant"] = "linear"
    learning_rate: pydantic.PositiveFloat | None = None  # null: the paper's, from the width
    warmup_steps: Count = _SCHEDULE.warmup_steps
    weight_decay: pydantic.NonNegativeFloat = 0.0
    clip_norm: pydantic.PositiveFloat | None = 1.0
    label_smoothing: Probability = 0.1
    batch_tokens: Count = BATCH_TOKENS
    max_length: int = pydantic.Field(default=_TRANSLATOR.max_length, ge=2)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    validations: Count = 8
    patience: Count | None = 4
    average: Count = 1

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
        )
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
    precision: Literal["float32"] = "float32"
    beam: int = pydantic.Field(default=_TRANSLATOR.beam, ge=1, le=MAX_BEAM)
    length_penalty: pydantic.NonNegativeFloat = _TRANSLATOR.length_penalty
