"""The columns of a Parquet file."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike


def read_parquet(path: PathLike) -> tuple[list[str], list[list[Any]]]:
    """Return the columns' names, and each column's cells."""
    try:
        with Path(path).open("rb") as file:  # Given a name, pyarrow would also follow a URL.
            stored = pyarrow.parquet.ParquetFile(file).read()
        described = (stored.schema.pandas_metadata or {}).get("columns", [])
        pandas_types = {column.get("field_name"): column["numpy_type"] for column in described}
        by_column = [
            _parquet_cells(column, pandas_types.get(name) or "")
            for name, column in zip(stored.column_names, stored.columns, strict=True)
        ]
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path} cannot be read as Parquet ({error}). Check the path, or write it again."
        ) from error
    return stored.column_names, by_column


def _parquet_cells(column: pyarrow.ChunkedArray, pandas_type: str) -> list[Any]:
    if pyarrow.types.is_float32(column.type):  # Or 0.1 would become 0.10000000149.
        column = column.cast(pyarrow.string()).cast(pyarrow.float64())
    cells = column.to_pylist()
    if pandas_type.startswith("period["):  # A period, such as a month, is stored as its number.
        step = pd.PeriodDtype(pandas_type).freq
        return [None if n is None else pd.Period(ordinal=n, freq=step).start_time for n in cells]
    # Impala and early versions of Spark store text as bytes.
    return [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in cells]
