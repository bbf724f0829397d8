"""One version of one model: its queues, its threads, and what it says of itself."""

import concurrent.futures
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from savedmodels.runtime.exported import Exported
from savedmodels.serving import limits
from savedmodels.serving.batching import Batcher
from savedmodels.serving.protocol import Prediction
from zoo_io.errors import InputError, describe_failure
from zoo_io.exports.formats import SAVEDMODEL
from zoo_io.exports.kernels import count_callers
from zoo_io.exports.signatures import Arrays, LoadedSignature, TensorForm
from zoo_io.tables.sources import input_names

WAS_CUT = " cut"  # an output that no signature can have
MOST_ADDED_TOKENS = 32  # to a text's own: start, end, and a prefix or prompt


class Answer(NamedTuple):
    outputs: Arrays
    cut_rows: list[int]


class Served:
    """It has threads of its own, so that it never waits for another model's work to end."""

    def __init__(self, path: Path) -> None:
        self.model, callers = Exported(path), count_callers()
        self.pool = concurrent.futures.ThreadPoolExecutor(callers)
        signatures, kinds = self.model.signatures, self.model.sources
        self.images = {name for key, name in input_names(kinds).items() if kinds[key] == "image"}
        self._batchers = {
            name: Batcher(self._noting_cuts(one), self.pool, callers)
            for name, one in signatures.items()
        }
        self.metadata = {name: _definition(one) for name, one in signatures.items()}
        self._bad_input: type[Exception] = InputError
        if self.model.format == SAVEDMODEL:
            from savedmodels.runtime import savedmodel

            self.metadata = savedmodel.signature_definitions(path)
            self._bad_input = savedmodel.BAD_INPUT

    async def admit(self, asked: Prediction) -> int:
        """Refuse a request that asks for too much. Return about how many numbers its answer has."""
        signature, inputs = self.model.signatures[asked.signature], asked.inputs
        sizes, rows = limits.text_sizes(inputs, self.images), limits.count_rows(inputs)
        limits.check_texts(sizes, inputs, runs_alone=not limits.mixes_requests(signature))
        lengths = self.model.description["limits"].values()
        tokens = max((length for length in lengths if isinstance(length, int)), default=1)
        if sizes and not self.model.sources:
            tokens = min(tokens, len(inputs) * max(sizes) + MOST_ADDED_TOKENS)
        numbers = limits.count_numbers(signature, rows, tokens)
        tokenizer = self._tokenizer(signature)
        if numbers > limits.MOST_NUMBERS // 10 and tokenizer:  # Then bytes are too rough a guess.
            own = {name: inputs[name] for name in self.model.signatures[tokenizer].inputs}
            found = (await self.answer(Prediction(tokenizer, False, own))).outputs
            tokens = min(tokens, int(np.max(found.get("length", tokens))))
            numbers = limits.count_numbers(signature, rows, tokens)
        limits.check_numbers(numbers)
        return numbers

    async def answer(self, asked: Prediction) -> Answer:
        size = limits.batch_size(asked.inputs, self.model.description)
        try:
            outputs = await self._batchers[asked.signature].answer(asked.inputs, size)
        except InputError:
            raise
        except self._bad_input as error:
            # An export checks its inputs with assertions, whose text is written for users.
            asserted = re.search(r"assertion failed: \[(.+?)\]", str(error))
            raise InputError(asserted[1] if asserted else describe_failure(error)) from error
        cut = outputs.pop(WAS_CUT, outputs.get("cut", ()))
        return Answer(outputs, np.flatnonzero(cut).tolist())

    def _tokenizer(self, signature: LoadedSignature) -> str | None:
        """Return the name of the signature that says which of this one's inputs are cut."""
        # An output that counts the tokens comes from a tokenizer, or from reading all of them.
        if not self.model.description["limits"].get("max_length") or "length" in signature.outputs:
            return None
        for name in filter(self.model.offers, ("tokenize_pair", "tokenize")):
            own = self.model.signatures[name]
            if own.inputs.keys() <= signature.inputs.keys() and "cut" in own.outputs:
                return name
        return None

    def _noting_cuts(self, signature: LoadedSignature) -> LoadedSignature:
        if "cut" in signature.outputs or not (name := self._tokenizer(signature)):
            return signature
        tokenize = self.model.signatures[name]

        def call(**inputs: Any) -> Arrays:
            cut = tokenize(**{key: inputs[key] for key in tokenize.inputs})["cut"]
            return signature(**inputs) | {WAS_CUT: cut}

        return LoadedSignature(call, signature.inputs, signature.outputs)


def _definition(signature: LoadedSignature) -> dict[str, Any]:
    """Describe another format's signature as TensorFlow Serving would a SavedModel's."""

    def tensor(name: str, form: TensorForm) -> dict[str, Any]:
        dtype = f"DT_{form.dtype.replace('float32', 'float').upper()}"
        sizes = [{"size": str(size or -1), "name": ""} for size in form.shape or ()]
        shape = {"dim": sizes, "unknown_rank": form.shape is None}
        return {"name": f"{name}:0", "dtype": dtype, "tensor_shape": shape}

    sides = {"inputs": signature.inputs, "outputs": signature.outputs}
    return {
        **{side: {n: tensor(n, form) for n, form in own.items()} for side, own in sides.items()},
        "method_name": "tensorflow/serving/predict",
        "defaults": {},
    }
