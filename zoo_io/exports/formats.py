"""The file formats of exports, and the libraries that each needs."""

import importlib.util
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

from zoo_io.defaults import Precision
from zoo_io.errors import InputError
from zoo_io.options import unknown

FormatName = Literal["savedmodel", "onnx", "litert", "ctranslate2"]
# What `export.also` may name: a SavedModel's precision, or another format with its own.
Variant = Literal[
    "float32",
    "bfloat16",
    "int8",
    "onnx",
    "onnx-int8",
    "litert",
    "litert-int8",
    "ctranslate2",
    "ctranslate2-int8",
]
SAVEDMODEL = "savedmodel"


class CannotHoldError(InputError):
    """Says which part of a model has no counterpart in a format."""


class ExportFormat(NamedTuple):
    title: str
    model_file: str
    precisions: tuple[Precision, ...] = ("float32", "int8")
    run_with: tuple[str, ...] = ()  # modules, which the extra of the format's name installs
    written_with: tuple[str, ...] = ()  # further ones

    @property
    def package(self) -> str:
        """What runs its model, by its name for pip."""
        return self.run_with[0].replace("_", "-")


FORMATS = {
    SAVEDMODEL: ExportFormat("SavedModel", "saved_model.pb", get_args(Precision)),
    "onnx": ExportFormat(
        "ONNX", "model.onnx", run_with=("onnxruntime",), written_with=("onnx", "tf2onnx")
    ),
    "litert": ExportFormat("LiteRT", "model.tflite", run_with=("ai_edge_litert",)),
    "ctranslate2": ExportFormat("CTranslate2", "model.bin", run_with=("ctranslate2", "re2")),
}


def format_of(description: Mapping[str, Any]) -> str:
    """Return an export's file format. In `zoo.json`, `format` is the version of that file."""
    return str(description.get("runtime", SAVEDMODEL))


def split_variant(variant: str) -> tuple[str, Any]:
    """Return the format and the precision that an entry of `export.also` names."""
    name, _, precision = variant.partition("-")
    return (name, precision or "float32") if name in FORMATS else (SAVEDMODEL, variant)


def check_format(name: str, precision: str = "float32", xla: bool = False) -> None:
    """Refuse to write a format that lacks this precision, or whose libraries are missing."""
    if name not in FORMATS:
        raise unknown("format", name, FORMATS)
    if precision not in get_args(Precision):
        raise unknown("precision", precision, get_args(Precision))
    wanted = FORMATS[name]
    if precision not in wanted.precisions:
        choices = " or ".join(wanted.precisions)
        raise InputError(f"{wanted.title} is not exported in {precision}. Choose {choices}.")
    if xla and name != SAVEDMODEL:
        raise InputError(f"XLA compiles only a SavedModel. Export {wanted.title} without xla.")
    require(name, (*wanted.run_with, *wanted.written_with))


def require(name: str, modules: tuple[str, ...]) -> None:
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        raise InputError(
            f"{FORMATS[name].title} needs {missing[0]}, which is not installed. In the project's "
            f'folder, run: pip install ".[{name}]"'
        )
