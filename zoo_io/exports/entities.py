"""One row of the `entities` signature's outputs, as Python values."""

from collections.abc import Mapping
from typing import Any

UNNAMED = "ENTITY"  # the type of tags that have none, such as B and I


def entities_in(text: str, found: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows = zip(*(found[name].tolist() for name in ("start", "end", "type", "score")), strict=True)
    return [
        dict(text=text[start:end], start=start, end=end, type=kind.decode(), score=round(score, 6))
        for start, end, kind, score in rows
        if start >= 0
    ]
