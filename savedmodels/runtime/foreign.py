"""Models that the zoo did not export: a `.keras` file, or a SavedModel without a `zoo.json`."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from savedmodels.runtime.exported import Exported, loading
from savedmodels.systems import TestSet
from zoo_io.errors import InputError, at_key, describe_failure
from zoo_io.exports.by_length import by_row
from zoo_io.exports.folder import DESCRIPTION

Outputs = Mapping[str, Any]  # of `serving_default`, with a row for each test example
Adapter = Callable[[Outputs, Sequence[str], TestSet], Outputs]  # It is given the model's labels.

PAIR = ("text", "text_pair")


def is_foreign(path: Path) -> bool:
    return (path / "saved_model.pb").is_file() and not (path / DESCRIPTION).exists()


@contextlib.contextmanager
def as_savedmodel(path: Path) -> Iterator[Path]:
    """Yield a SavedModel's folder. A `.keras` file is exported, for as long as this block lasts."""
    if path.suffix != ".keras" or path.is_dir():
        yield path
        return
    if not path.exists():
        raise InputError(f"{path}: there is no such file. Check the path.")
    import keras

    with tempfile.TemporaryDirectory() as folder:
        try:
            model = keras.saving.load_model(path, compile=False)
            model.export(str(Path(folder, path.stem)), verbose=False)
        except Exception as error:  # Keras, h5py and zipfile each have their own.
            raise InputError(
                f"{path} cannot be opened and exported ({describe_failure(error)[:200]}). Import "
                "zoo and your own layers first, or name their file with --plugin."
            ) from error
        yield Path(folder, path.stem)


def describe_foreign(path: Path, task: str, labels: Sequence[str]) -> dict[str, Any]:
    """Return what a `zoo.json` would say, as far as scoring needs it."""
    from savedmodels.runtime import savedmodel

    described = {"task": task, "labels": list(labels), "limits": {}, "foreign": True}
    with loading(path):
        model = savedmodel.load(path)  # Its variables last only as long as it does.
    signature = model.signatures.get("serving_default")
    if signature is None:
        raise InputError(f"{path} has no signature `serving_default`. Export it with one.")
    inputs = signature.structured_input_signature[1]
    are_strings = all(
        spec.dtype.name == "string" and spec.shape.is_compatible_with([None, 1][: spec.shape.rank])
        for spec in inputs.values()
    )
    if not are_strings or (len(inputs) != 1 and inputs.keys() != set(PAIR)):
        found = ", ".join(f"{name} ({spec.dtype.name})" for name, spec in inputs.items())
        raise InputError(
            f"{path} takes {found}. It must take one batch of strings, or two that are named "
            "text and text_pair. Put the tokenizer in the model, as zoo.TextEncoder does."
        )
    weights = (variable for variable in signature.variables if variable.dtype.is_floating)
    parameters = sum(variable.shape.num_elements() for variable in weights)
    return described | {"pairs": len(inputs) == 2, "parameters": parameters}


class ForeignModel(Exported):
    """Only its `serving_default` is used. The task's `adapter` gives the outputs their meaning."""

    def __init__(self, path: Path, description: Mapping[str, Any], adapter: Adapter) -> None:
        super().__init__(path, description)
        self._name, self._adapter = path.name, adapter

    def offers(self, signature: str) -> bool:
        return signature == "serving_default"

    def serve(self, test: TestSet) -> Iterator[dict[str, Any]]:
        rows = self.call("serving_default", *test.columns)
        outputs = {name: _stacked([row[name] for row in rows]) for name in rows[0]}
        with at_key(self._name):
            return iter(by_row(self._adapter(outputs, self.description["labels"], test)))

    def _call(self, signature: str, *columns: Any, **scalars: float) -> Any:
        specs = self.signatures[signature].inputs
        inputs = {
            name: column[:, None] if len(specs[name].shape or ()) == 2 else column
            for name, column in zip(PAIR if self.takes_pairs else specs, columns, strict=True)
        }
        return self._call_named(signature, inputs)


def _stacked(cells: list[Any]) -> np.ndarray | None:
    """Return one array, or None for an output whose shape differs between batches."""
    if len({np.shape(cell) for cell in cells}) > 1:
        return None
    return np.array(cells, object if np.asarray(cells[0]).dtype.kind in "SO" else None)


def find_output(outputs: Outputs, name: str, is_text: bool) -> np.ndarray | None:
    """Return the output of this name, or else the only one of text, or of numbers."""
    of_kind = {
        key: array
        for key, array in outputs.items()
        if array is not None and (array.dtype == object) == is_text
    }
    found = of_kind.get(name, next(iter(of_kind.values())) if len(of_kind) == 1 else None)
    return None if found is None else found.reshape(len(found), -1)


def single_output(outputs: Outputs, name: str, is_text: bool) -> Outputs:
    """Return the one text, or the one number, that the model gives for each example."""
    found = find_output(outputs, name, is_text)
    if found is None or found.shape[1] != 1:
        raise missing_output(outputs, f"one {'string' if is_text else 'number'} `{name}`")
    return {name: found[:, 0]}


def missing_output(outputs: Outputs, wanted: str) -> InputError:
    return InputError(
        f"its serving_default gives {', '.join(outputs)}, and this task needs {wanted} for each "
        "example. Check --task, and the outputs' names."
    )


def check_width(scores: np.ndarray, labels: Sequence[str]) -> None:
    if scores.shape[1] != len(labels):
        given = f"{len(labels)} labels are given" if labels else "does not say for which labels"
        raise InputError(
            f"it gives {scores.shape[1]} scores, and {given}. Name them in the order of its "
            "outputs, as in --labels negative,positive."
        )


def as_probabilities(scores: np.ndarray) -> np.ndarray:
    """Return scores that each stand alone. They are logits if any is outside 0 to 1."""
    are_logits = scores.min() < 0 or scores.max() > 1
    return (1 + np.tanh(scores / 2)) / 2 if are_logits else scores
