"""Which columns of a user's table an export reads."""

from collections.abc import Mapping, Sequence
from typing import Any

from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.features import FeatureColumn
from zoo_io.tables.numbers import trained_marks


def trained_columns(description: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `data.columns` of the recipe that made an export, and those that it names."""
    data = (description.get("recipe") or {}).get("data")
    own = {"record": description.get("record"), "value": description.get("series")}
    own["time"] = description.get("time") and [description["time"]]
    named = {key: list(names) for key, names in own.items() if names}
    named |= data.get("columns", {}) if isinstance(data, Mapping) else {}
    return named | {key: description[key] for key in description.keys() & {"sources"}}


def feature_columns(*descriptions: Mapping[str, Any]) -> list[FeatureColumn]:
    """Return each column that one of these exports reads beside its text."""
    stored = (
        column for described in descriptions for column in described.get("feature_columns") or ()
    )
    return list({column["column"]: FeatureColumn.parse(column) for column in stored}.values())


def columns_to_read(
    schema: type[Columns], descriptions: Sequence[Mapping[str, Any]], given: Mapping[str, Any]
) -> Columns:
    """Return the columns that the first export was trained on, unless others are `given`.

    The features and the sources are those that any of the exports reads.
    """
    first, features = next(iter(descriptions), {}), feature_columns(*descriptions)
    pair = {"text_pair": "text_pair"} if first.get("pairs") else {}
    sources = {
        name: kind
        for described in descriptions
        for name, kind in described.get("sources", {}).items()
    }
    shared: dict[str, Any] = {"features": [feature.column for feature in features]}
    shared |= {"sources": sources} if sources else {}
    columns = schema.parse({**pair, **trained_columns(first), **shared, **given}, "columns")
    if columns.text_pair and first and not pair:
        raise InputError("this model reads one text, not a pair. Leave out the column text_pair.")
    if first and len(columns.record) != len(wanted := first.get("record") or ()):
        reads = f"a record of {', '.join(wanted)}" if wanted else "text, not a record"
        raise InputError(f"this model reads {reads}. Name a column for each of its inputs.")
    if len(columns.value) != len(series := first.get("series") or columns.value):
        raise InputError(f"this model forecasts {', '.join(series)}. Name a column for each.")
    if len(columns.features) != len(features):
        reads = f"the features {', '.join(shared['features'])}" if features else "no features"
        raise InputError(f"this model reads {reads}. Name one column for each, in that order.")
    if first.get("record") or first.get("series"):
        return columns.with_decimal_marks(trained_marks(first, columns.record or columns.value))
    named = zip(columns.features, features, strict=True)
    marks = {name: feature.decimal_mark for name, feature in named if feature.is_number}
    return columns.with_decimal_marks(marks) if features else columns
