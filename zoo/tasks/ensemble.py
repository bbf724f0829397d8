"""Several trained models that write as one."""

from collections.abc import Sequence
from typing import Any, Self

import keras

from zoo.data.fields import Field
from zoo.export.copying import copy_model, weight_values
from zoo.tasks.decoding.generator import Generator
from zoo.tasks.decoding.limits import describe_writing
from zoo.tasks.decoding.signatures import GeneratorSignatures
from zoo.tasks.language_model.model import LanguageModel
from zoo.tasks.parse import Parser
from zoo.tasks.translate.translator import Translator
from zoo_io.errors import InputError


@keras.saving.register_keras_serializable("zoo")
class Ensemble(Generator):
    """p(token) = the mean of the `members`' probabilities, at every step.

    They share their task and tokenizers, and may differ in architecture. The first one's search
    is the ensemble's. It holds copies of them.
    """

    COMPILES = False

    def __init__(self, members: Sequence[Generator], *, name: str | None = None) -> None:
        super().__init__(name=name)
        if len(members) < 2:
            raise InputError("an ensemble needs two models or more.")
        for number, member in enumerate(members, 1):
            if not isinstance(member, Translator | Parser | LanguageModel):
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
        # The copies have no layers in common, which Keras would save only once.
        self.members = [copy_model(member, weight_values(member)) for member in members]
        self.built = True
        self.TASK = members[0].TASK  # type: ignore[misc]

    @property
    def default_search(self) -> tuple[int, float, int]:
        return self.members[0].default_search

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.members[0].fields

    def make_signatures(self, xla: bool = False) -> GeneratorSignatures:
        return self.members[0].Signatures(*self.members, xla=xla)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        raise InputError("an ensemble is not trained. Train each of its members.")

    def description(self) -> dict[str, Any]:
        members = [member.description() for member in self.members]
        architecture = {"ensemble": [member["architecture"] for member in members]}
        writing = {} if self.members[0].OPEN_ENDED else describe_writing(self.members)
        return members[0] | writing | {"architecture": architecture}

    def get_config(self) -> dict[str, Any]:
        members = [keras.saving.serialize_keras_object(member) for member in self.members]
        return {"name": self.name, "members": members}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        members = [keras.saving.deserialize_keras_object(member) for member in config["members"]]
        return cls(members, name=config["name"])


def _shared(model: Generator) -> dict[str, Any]:
    tokenizers = model.tokenizer.vocabulary, model.target_tokenizer.vocabulary
    return {"task": model.TASK, "tokenizer": tokenizers, "max_length": model.max_length}
