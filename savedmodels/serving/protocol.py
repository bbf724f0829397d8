"""The JSON of TensorFlow Serving's predict API, to arrays and back."""

import base64
import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from zoo_io.errors import InputError
from zoo_io.exports.signatures import Arrays, TensorForm
from zoo_io.options import unknown

Specs = Mapping[str, TensorForm]


class Prediction(NamedTuple):
    """What a request asks for."""

    signature: str
    by_row: bool
    inputs: Arrays


def read_request(body: bytes, signatures: Mapping[str, Specs]) -> Prediction:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON ({error}).") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise InputError('send a JSON object with either "instances" or "inputs".')
    name = str(request.get("signature_name") or "serving_default")
    if name not in signatures:
        raise unknown("signature_name", name[:80], signatures)
    specs, by_row = signatures[name], "instances" in request
    given = _columns(request["instances"], specs) if by_row else _named(request["inputs"], specs)
    inputs = {key: _array(key, given[key], spec) for key, spec in specs.items()}
    if len({len(one) for one in inputs.values() if one.ndim}) > 1:
        raise InputError("the inputs have different numbers of rows.")
    return Prediction(name, by_row, inputs)


def write_response(outputs: Arrays, by_row: bool) -> dict[str, Any]:
    """A single output goes without its name."""
    values = {name: _values(one) for name, one in outputs.items()}
    if len(values) == 1:
        return {"predictions" if by_row else "outputs": next(iter(values.values()))}
    if not by_row:
        return {"outputs": values}
    rows = zip(*values.values(), strict=True)
    return {"predictions": [dict(zip(values, row, strict=True)) for row in rows]}


def _is_binary(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"}


def _named(value: Any, specs: Specs) -> dict[str, Any]:
    """A single input may go without its name."""
    if len(specs) == 1 and (not isinstance(value, dict) or _is_binary(value)):
        return dict.fromkeys(specs, value)
    if not isinstance(value, dict) or value.keys() != specs.keys():
        raise InputError(f"this signature takes exactly these inputs: {', '.join(specs)}.")
    return value


def _columns(instances: Any, specs: Specs) -> dict[str, Any]:
    if scalars := [name for name, spec in specs.items() if spec.shape == ()]:
        raise InputError(f'`{scalars[0]}` is one for all rows. Send "inputs", not "instances".')
    if not isinstance(instances, list):
        raise InputError('"instances" must be a list.')
    rows = [_named(one, specs) for one in instances]
    return {name: [row[name] for row in rows] for name in specs}


def _array(name: str, value: Any, spec: TensorForm) -> np.ndarray:
    def converted(one: Any, depth: int) -> Any:
        if depth and isinstance(one, list) and one:
            return [converted(inner, depth - 1) for inner in one]
        if not depth and spec.dtype == "string" and (isinstance(one, str) or _is_binary(one)):
            return (
                one.encode()
                if isinstance(one, str)
                else base64.b64decode(one["b64"], validate=True)
            )
        if not depth and type(one) in kinds:
            return one
        if one is None and float in kinds and len(sizes) == 1 and not depth:
            return math.nan  # A feature's number may be missing.
        raise ValueError

    kinds = {"f": (int, float), "i": (int,), "u": (int,)}.get(spec.numpy_dtype.kind, ())
    sizes = spec.shape or ()
    try:
        array = np.array(converted(value, len(sizes)), spec.numpy_dtype)
        if spec.fits(array.shape):
            return array
    except (ValueError, TypeError, OverflowError):
        pass
    shape = ", ".join("n" if size is None else str(size) for size in sizes)
    form = "a list of one or more" if sizes else "one"
    raise InputError(
        f"`{name}` must be {form} valid {spec.dtype}, in the shape [{shape}]. "
        f"It was {json.dumps(value)[:80]}."
    )


def _values(array: np.ndarray) -> Any:
    if array.dtype == object:
        return np.frompyfunc(lambda one: one.decode(errors="replace"), 1, 1)(array).tolist()
    return array.tolist()
