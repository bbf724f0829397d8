"""The page on which a person tries the models."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from savedmodels.runtime.columns import columns_to_read
from savedmodels.serving.served import Served
from savedmodels.tasks.registry import PREDICTION
from zoo_io.errors import InputError
from zoo_io.exports.signatures import TensorForm
from zoo_io.tables.headers import NAME_THE_COLUMNS
from zoo_io.tables.table import FileSettings


def render_page(models: Mapping[str, Served]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("savedmodels", "."), autoescape=True
    )
    described = [_describe(name, served) for name, served in models.items()]
    fields = {field["id"]: field for model in described for field in model["fields"]}
    return environment.get_template("serving/page.html").render(
        models=described, fields=fields.values()
    )


def _describe(name: str, served: Served) -> dict[str, Any]:
    model, description = served.model, served.model.description
    signature = "entities" if model.offers("entities") else "serving_default"
    task = PREDICTION.get(model.task)
    whole = task.document_inputs if task else ()

    def field(name: str, kind: str, **further: Any) -> dict[str, Any]:
        return {"id": f"{kind}-{name}", "name": name, "kind": kind, "hint": "", **further}

    def usual(name: str, form: TensorForm) -> dict[str, Any]:
        if name in served.images:
            return field(name, "image")
        if form.dtype == "string":
            hint = f"Write {description['mask']} for the gap." if "mask" in description else ""
            return field(name, "document" if name in whole else "text", hint=hint)
        return field(name, "number" if form.shape == (None,) else "json")

    if description.get("series"):
        fields = [field("history", "table", hint=_header(description))]
    elif record := description.get("record"):
        fields = [field(column, "cell") for column in record]
    else:
        inputs = model.signatures[signature].inputs
        order = sorted(inputs, key=lambda name: (name in whole, not name.startswith("text"), name))
        fields = [usual(name, inputs[name]) for name in order]
    return {
        "name": name,
        "task": model.task,
        "signature": signature,
        "fields": fields,
        "outputs": list(model.signatures[signature].outputs),
        "labels": description.get("labels"),
    }


def _header(description: Mapping[str, Any]) -> str:
    """Return the first row of a table that a forecaster can read."""
    return ",".join([description.get("time") or "time", *description["series"]])


def forecast_pasted_table(served: Served, content: bytes) -> dict[str, Any]:
    """Read a table as `zoo predict` does. Return the steps that were read, and those to come."""
    # Only a forecaster needs these, and pandas with them.
    from savedmodels.tasks.forecast.running import following_rows, read_series_columns
    from zoo_io.series.times import spelt

    model = served.model
    if "series" not in model.description:
        raise InputError("this model makes no forecasts.")
    columns = columns_to_read(PREDICTION[model.task].ColumnKeys, [model.description], {})
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.csv")).write_bytes(content)
        try:
            series = read_series_columns(path, columns, FileSettings())
            future = following_rows(model, series, path)
        except InputError as error:
            remedy = f"Paste it with a header such as {_header(model.description)}."
            message = str(error).replace(str(path), "the table").replace(NAME_THE_COLUMNS, remedy)
            raise InputError(message) from None
    parts = {"past": series.iloc[-model.description["limits"]["history"] :], "future": future}
    return {"series": list(series.columns)} | {
        name: {"times": list(map(str, spelt(part.index))), "values": _numbers(part)}
        for name, part in parts.items()
    }


def _numbers(table: Any) -> Any:
    """By way of text, since a float32 would otherwise gain digits that mean nothing."""
    return table.to_numpy().astype(str).astype(float).tolist()
