"""Several trained models that write as one."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import keras

from zoo.tasks.decoding.generator import Generator
from zoo.tasks.decoding.writer import describe_writing
from zoo.tasks.language_model.model import LanguageModel
from zoo.tasks.translate.translator import Translator
from zoo_io.errors import InputError


@keras.saving.register_keras_serializable("zoo")
class Ensemble(Generator):
    """p(token) = the mean of the `members`' probabilities, at every step.

    They share their task and tokenizers, and may differ in architecture. The first one's search
    is the ensemble's. It holds copies of them.
    """

    COMPILES = False

    def __init__(self, members: Sequence[Any], *, name: str | None = None) -> None:
        super().__init__(name=name)
        if len(members) < 2:
            raise InputError("an ensemble needs two models or more.")
        for number, member in enumerate(members, 1):
            if not isinstance(member, Translator | LanguageModel):
                raise InputError(
                    f"model {number} is a {type(member).__name__}. An ensemble is made of "
                    "translators with one source, parsers or language models."
                )
            for what, value in _shared(member).items():
                if value != _shared(members[0])[what]:
                    raise InputError(
                        f"model {number} has another {what} than model 1. Give models that were "
                        "trained with the same, such as those of one recipe."
                    )
        self.members, self.built = [_copy(member) for member in members], True
        self.TASK = members[0].TASK  # type: ignore[misc]

    @property
    def default_search(self) -> tuple[int, float, int]:
        return self.members[0].default_search

    @functools.cached_property
    def _signatures(self) -> Any:
        return self.members[0].Signatures(*self.members)

    def translate(self, texts: Iterable[str], **search: Any) -> list[str]:
        return self.generate(texts, **search)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        raise InputError("an ensemble is not trained. Train each of its members.")

    def description(self) -> dict[str, Any]:
        members = [member.description() for member in self.members]
        architecture = {"ensemble": [member["architecture"] for member in members]}
        writing = describe_writing(self.members) if isinstance(self.members[0], Translator) else {}
        return members[0] | writing | {"architecture": architecture}

    def get_config(self) -> dict[str, Any]:
        members = [keras.saving.serialize_keras_object(member) for member in self.members]
        return {"name": self.name, "members": members}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        members = [keras.saving.deserialize_keras_object(one) for one in config["members"]]
        return cls(members, name=config["name"])


def _copy(model: Generator) -> Any:
    """Without an optimizer, and without layers in common, which Keras would save only once."""
    copy = model.from_config(model.get_config())
    copy.set_weights(model.get_weights())
    return copy


def _shared(model: Generator) -> dict[str, Any]:
    tokenizers = model.tokenizer.vocabulary, model.target_tokenizer.vocabulary
    return {"task": model.TASK, "tokenizer": tokenizers, "max_length": model.max_length}
