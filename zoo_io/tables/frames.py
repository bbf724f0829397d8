"""DataFrames that stand where a table's path does."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo_io.errors import InputError
from zoo_io.tables.cells import as_text


@contextlib.contextmanager
def frames_as_files() -> Iterator[Callable[[Any, str], Any]]:
    """Yield a function that returns a value with each DataFrame in it replaced by a file's path.

    The file is named after the frame's key, or else the given name, and lasts for this block.
    So a frame is read, checked and reported on exactly as a user's Parquet file is.
    """
    with tempfile.TemporaryDirectory(prefix="DataFrame-") as folder:

        def replaced(value: Any, name: str) -> Any:
            if isinstance(value, Mapping):
                return {
                    key: replaced(inner, name if key == "file" else str(key).removeprefix("data."))
                    for key, inner in value.items()
                }
            if isinstance(value, list | tuple):
                return [replaced(inner, f"{name}-{n}") for n, inner in enumerate(value, 1)]
            if not isinstance(value, pd.DataFrame):
                return value
            path = Path(folder, f"{name}.parquet")
            _storable(value).to_parquet(path, index=False)
            return path

        yield replaced


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with a meaningful index as a column, and one type in each column."""
    is_time = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    names = [name or "time" for name in frame.index.names if name or is_time]
    if len(names) == frame.index.nlevels and not set(names) & set(frame.columns):
        frame = frame.reset_index(names=names)
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"the DataFrame has two columns named {twice!r}. Rename one.")
    mixed = (name for name in frame if frame[name].dtype in (object, "category"))
    return frame.assign(**{name: frame[name].astype(object).map(_cell) for name in mixed})


def _cell(cell: Any) -> str | bytes:
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    if isinstance(cell, tuple | set):
        cell = sorted(cell, key=str) if isinstance(cell, set) else list(cell)
    return cell if isinstance(cell, bytes) else "" if pd.isna(cell) is True else as_text(cell)
