"""A table's cells as text, whatever type their file gave them."""

import json
import math
from typing import Any

Example = tuple[str, ...]  # the cells that a model reads, and then its answer


def as_text(cell: Any) -> str:
    """Return a cell as a spreadsheet would show it, and a list or an object as JSON."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell.is_integer():  # A workbook has no integers.
        return str(int(cell))
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell) if has_value(cell) else ""


def has_value(cell: Any) -> bool:
    """Return False for blank text, null and NaN, and for a list or an object of nothing else."""
    if isinstance(cell, str):
        return bool(cell.strip())
    if isinstance(cell, list | dict):
        return any(map(has_value, cell.values() if isinstance(cell, dict) else cell))
    return cell is not None and not (isinstance(cell, float) and math.isnan(cell))


def name_key(name: Any) -> str:
    """Return a key that is equal for names that differ only in letter case or spaces."""
    return " ".join(as_text(name).casefold().split())
