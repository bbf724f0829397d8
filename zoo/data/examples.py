"""From the forms in which Keras users hold their data to a task's examples.

An example is a tuple with a cell for each of the task's fields or, with one field, that cell.
"""

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from zoo.data.fields import Field
from zoo_io.annotations.tagged import as_line
from zoo_io.errors import InputError

ARRAYS = (np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray, tf.Tensor)
COLUMNS = (*ARRAYS, tf.RaggedTensor)
TABLES = (pd.DataFrame, Mapping)
LISTS = ("words", "tags", "categories")  # the kinds of field whose cell is a list
NOT_TEXT = ("image", "vectors")
ONE_TEXT = (
    "expected a list of texts, not one text. Put it in brackets, or read a file with a function "
    "such as zoo.data.read_lines(path)."
)
AS_DATASET = "Wrap it in tf.data.Dataset.from_generator, or give a list."


def match_columns(
    wanted: Sequence[Field], fields: Sequence[Field], table: Any, earlier: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the name of the column that holds each of the `wanted` among a task's `fields`.

    A field takes the column of its own name, in any letter case, or else the one that it had
    `earlier`. The other fields take the other columns in order, if there are just as many.
    """
    names = list(table.keys())
    by_name = {str(name).strip().casefold(): name for name in reversed(names)}
    found: dict[str, Any] = {}
    for field in (*fields, *wanted):
        for name in (field.column, field.name, earlier.get(field.name)):
            column = name if name in names else by_name.get(str(name).strip().casefold())
            if name is not None and column is not None:
                found.setdefault(field.name, column)
    missing = [field for field in wanted if field.name not in found]
    left = [name for name in names if name not in found.values()]
    is_unclear = len(missing) != len(left) or any(field.column for field in missing)
    if len(set(names)) < len(names) or (missing and is_unclear):
        needed = [field.column or field.name for field in wanted]
        raise InputError(
            f"this model needs the columns {needed}, and the table has {names}. Rename them, or "
            "select one column for each, in that order, as in frame[[...]]. A column for each "
            "label goes into y."
        )
    found |= {field.name: name for field, name in zip(missing, left, strict=False)}
    return {field.name: found[field.name] for field in wanted}


def rows_of(fields: Sequence[Field], data: Any) -> Iterable[Any]:
    """Return the examples in `data`: rows, one array, or a tuple with a column for each field.

    Rows that are not in memory, such as those of `read_parallel`, are left to stream.
    """
    if isinstance(data, str | bytes):
        raise InputError(ONE_TEXT)
    if isinstance(data, keras.utils.PyDataset):
        raise InputError(f"a PyDataset cannot be read here. {AS_DATASET}")
    if not isinstance(data, (Iterable, *COLUMNS)):
        raise InputError(f"expected a list, a DataFrame or a tf.data.Dataset, not {data!r}.")
    if _is_tuple_of_columns(fields, data):
        return from_columns(fields, list(data))
    if not isinstance(data, COLUMNS):
        return data
    rows = _cells(data)
    if len(fields) == 1:
        return from_columns(fields, [rows])
    is_table = rows and all(isinstance(row, Sized) and len(row) == len(fields) for row in rows)
    if is_table and not isinstance(rows[0], str | bytes):
        return from_columns(fields, list(zip(*rows, strict=True)))
    return rows


def _is_tuple_of_columns(fields: Sequence[Field], data: Any) -> bool:
    """Keras takes several inputs as a tuple or list of arrays. A list of tuples is one of rows."""
    if not isinstance(data, list | tuple) or len(data) != len(fields) or len(fields) == 1:
        return False
    if all(isinstance(member, COLUMNS) for member in data):
        return True
    are_lists = all(isinstance(member, (list, *COLUMNS)) for member in data)
    return are_lists and (isinstance(data, tuple) or _count(data[0]) != len(fields))


def from_columns(fields: Sequence[Field], columns: Sequence[Any]) -> list[Any]:
    """Return the examples whose cells stand in one column for each field."""
    cells = [
        [_plain(field, cell) for cell in _cells(column)]
        for field, column in zip(fields, columns, strict=True)
    ]
    if len(set(map(len, cells))) > 1:
        counts = (f"{len(own)} for {field.name}" for field, own in zip(fields, cells, strict=True))
        raise InputError(f"the columns differ in length: {', '.join(counts)}.")
    return cells[0] if len(fields) == 1 else list(zip(*cells, strict=True))


def with_answers(
    fields: Sequence[Field], inputs: Iterable[Any], answers: Any, labels: Sequence[str]
) -> list[Any]:
    """Join Keras's `x`, as rows, and `y` to examples."""
    wanted = [field for field in fields if field.is_answer]
    read = len(fields) - len(wanted)
    if isinstance(answers, str | bytes):
        raise InputError("y holds the answers, and not a column's name. Give frame[name].")
    rows = _checked_rows(fields[:read], inputs)
    if isinstance(answers, pd.DataFrame):
        answers = _in_order(answers, wanted, labels).to_numpy()
    given = _checked_rows(wanted, rows_of(wanted, answers))
    if len(rows) != len(given):
        raise InputError(f"x has {len(rows)} examples, but y has {len(given)} answers.")
    return [(*row, *answer) for row, answer in zip(rows, given, strict=True)]


def _in_order(frame: pd.DataFrame, wanted: Sequence[Field], labels: Sequence[str]) -> pd.DataFrame:
    """Return a table of answers with its columns in the model's order, if they have names."""
    if frame.shape[1] == 1 or isinstance(frame.columns, pd.RangeIndex):
        return frame
    if wanted[0].kind != "categories":
        is_for_fields = frame.shape[1] == len(wanted)
        return (
            frame[[*match_columns(wanted, wanted, frame, {}).values()]] if is_for_fields else frame
        )
    frame = frame.rename(columns=str)
    if sorted(frame.columns) != sorted(labels):
        raise InputError(
            f"y has the columns {list(frame.columns)}, and the model's labels are {list(labels)}. "
            "Name them alike, or give y.to_numpy() if they stand in that order."
        )
    return frame[list(labels)]


def _checked_rows(fields: Sequence[Field], examples: Iterable[Any]) -> list[Sequence[Any]]:
    """Return each example as a tuple, also where it has one field."""
    if len(fields) == 1:
        return [(_plain(fields[0], cell),) for cell in examples]
    rows = list(examples)
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | bytes) or not isinstance(row, Sized) or len(row) != len(fields):
            names = ", ".join(field.name for field in fields)
            raise InputError(f"example {number} is not a tuple of ({names}).")
    return rows


def as_inputs(fields: Sequence[Field], rows: Iterable[Any]) -> list[Any]:
    """Return the rows that a model is to answer as a list, with a sentence's words as one line."""
    return from_columns(fields, [list(rows)]) if len(fields) == 1 else list(rows)


def _count(column: Any) -> int:
    return int(column.shape[0]) if isinstance(column, COLUMNS) else len(column)


def _cells(column: Any) -> list[Any]:
    if isinstance(column, tf.RaggedTensor):
        return list(column.to_list())
    if isinstance(column, tf.Tensor | np.ndarray) and len(column.shape) == 0:
        raise InputError(ONE_TEXT)
    return list(column.numpy() if isinstance(column, tf.Tensor) else column)


def _plain(field: Field, cell: Any) -> Any:
    """Return a cell as Python's own strings and numbers. A tensor pads its lists with ''."""
    if field.kind in NOT_TEXT:
        return cell[0] if isinstance(cell, tuple) and len(cell) == 1 else cell
    is_list = isinstance(cell, list | tuple | np.ndarray) and np.ndim(cell[:1]) == 1
    if is_list and field.kind not in LISTS and len(cell) == 1:  # Keras's [example, 1]
        return _plain(field, cell[0])
    if is_list and field.kind in LISTS:
        if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf":
            return cell
        members = [_decoded(member) for member in cell if member != b""]
        return as_line(members) if field.kind == "words" else members
    return _decoded(cell)


def _decoded(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell.decode(errors="replace") if isinstance(cell, bytes) else cell
