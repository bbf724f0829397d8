"""The JSON of TensorFlow Serving's predict API, to arrays and back."""

import base64
import contextlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from savedmodels.serving.limits import count_rows, most_rows
from zoo_io.errors import InputError
from zoo_io.exports.signatures import Arrays, LoadedSignature, TensorForm
from zoo_io.options import unknown

Specs = Mapping[str, TensorForm]

VALUES_AT_ONCE, PIECE_BYTES = 8192, 128 << 10  # of an answer; some milliseconds' work


class Prediction(NamedTuple):
    """What a request asks for."""

    signature: str
    by_row: bool
    inputs: Arrays


def read_request(body: bytes, signatures: Mapping[str, LoadedSignature]) -> Prediction:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON ({error}).") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise InputError('send a JSON object with either "instances" or "inputs".')
    name = str(request.get("signature_name") or "serving_default")
    if name not in signatures:
        raise unknown("signature_name", name[:80], signatures)
    signature, by_row = signatures[name], "instances" in request
    specs = signature.inputs
    if by_row:
        _check_rows([request["instances"]], signature)
        given = _columns(request["instances"], specs)
    else:
        given = _named(request["inputs"], specs, strict=False)
        _check_rows(given.values(), signature)
    inputs = {key: _array(key, given[key], spec) for key, spec in specs.items()}
    if len({len(one) for one in inputs.values() if one.ndim}) > 1:
        raise InputError("the inputs have different numbers of rows.")
    return Prediction(name, by_row, inputs)


def _check_rows(lists: Iterable[Any], signature: LoadedSignature) -> None:
    """Count the rows before any is converted."""
    rows = max(len(one) if isinstance(one, list) else 0 for one in lists)
    if rows > (most := most_rows(signature)):
        raise InputError(f"{rows:,} rows are more than this signature's limit of {most:,}.")


def write_response(outputs: Arrays, by_row: bool) -> Iterator[str]:
    """Yield the JSON in pieces. A small answer is one. A single output goes without its name."""
    found: Any = outputs
    if len(outputs) == 1:
        (found,) = outputs.values()
    elif by_row:
        found = [
            {name: one[row, ...] for name, one in outputs.items()}
            for row in range(count_rows(outputs))
        ]
    waiting, size = [], 0
    for text in _encoded({"predictions" if by_row else "outputs": found}):
        waiting.append(text)
        if (size := size + len(text)) > PIECE_BYTES:
            yield "".join(waiting)
            waiting, size = [], 0
    if waiting:
        yield "".join(waiting)


def _encoded(value: Any) -> Iterator[str]:
    if _count_values(value) <= VALUES_AT_ONCE:
        yield json.dumps(value, default=_values)
    elif isinstance(value, dict):
        for number, (name, inner) in enumerate(value.items()):
            yield f"{', ' if number else '{'}{json.dumps(name)}: "
            yield from _encoded(inner)
        yield "}"
    else:
        for number in range(len(value)):
            yield ", " if number else "["
            yield from _encoded(value[number] if isinstance(value, list) else value[number, ...])
        yield "]"


def _count_values(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.size
    return sum(map(_count_values, value.values() if isinstance(value, dict) else value))


def _is_binary(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"}


def _named(value: Any, specs: Specs, strict: bool = True) -> dict[str, Any]:
    """A single input may go without its name. Unless it is `strict`, other keys are ignored."""
    if len(specs) == 1 and (not isinstance(value, dict) or _is_binary(value)):
        return dict.fromkeys(specs, value)
    keys = value.keys() if isinstance(value, dict) else set()
    if specs.keys() - keys or (strict and keys - specs.keys()):
        raise InputError(f"this signature takes exactly these inputs: {', '.join(specs)}.")
    return {name: value[name] for name in specs}


def _columns(instances: Any, specs: Specs) -> dict[str, Any]:
    if scalars := [name for name, spec in specs.items() if spec.shape == ()]:
        raise InputError(f'`{scalars[0]}` is one for all rows. Send "inputs", not "instances".')
    if not isinstance(instances, list):
        raise InputError('"instances" must be a list.')
    rows = [_named(one, specs) for one in instances]
    return {name: [row[name] for row in rows] for name in specs}


def _array(name: str, value: Any, spec: TensorForm) -> np.ndarray:
    """Convert one input. An error names the first value that is at fault."""
    sizes = spec.shape or ()
    kinds, least, most = _number_range(spec.numpy_dtype)

    def converted(one: Any, place: tuple[int, ...]) -> Any:
        if len(place) < len(sizes):
            if isinstance(one, list) and one:
                return [converted(inner, (*place, index)) for index, inner in enumerate(one)]
        elif type(one) in kinds and least <= one <= most:
            return one
        elif float in kinds and len(sizes) == 1 and (one is None or one != one):
            return math.nan  # A feature's number may be missing, as null or NaN.
        elif spec.dtype == "string" and (isinstance(one, str) or _is_binary(one)):
            with contextlib.suppress(ValueError, TypeError):
                return one.encode() if isinstance(one, str) else _from_base64(one["b64"])
        expected = (
            "a list that is not empty" if len(place) < len(sizes) else f"a valid {spec.dtype}"
        )
        where = name + "".join(f"[{index}]" for index in place)
        raise InputError(f"`{where}` must be {expected}, and is {json.dumps(one)[:80]}.")

    nested = converted(value, ())
    try:
        array = np.array(nested, spec.numpy_dtype)
    except ValueError:
        raise InputError(f"the lists within `{name}` must have equal lengths.") from None
    if not spec.fits(array.shape):
        wanted = ", ".join("any" if size is None else str(size) for size in sizes)
        raise InputError(f"`{name}` must have the shape [{wanted}], and has {list(array.shape)}.")
    return array


def _number_range(dtype: np.dtype) -> tuple[tuple[type, ...], float, float]:
    """Return the types of JSON numbers that a dtype takes, and its least and greatest value."""
    if dtype.kind == "f":
        return (int, float), float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return ((int,), np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else ((), 0, 0)


def _from_base64(text: str) -> bytes:
    """Its padding may be left out."""
    return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)


def _values(array: np.ndarray) -> Any:
    if array.dtype == object:
        texts = [one.decode(errors="replace") for one in array.flat]
        array = np.array(texts, object).reshape(array.shape)
    return array.tolist()
