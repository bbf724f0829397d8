"""File names with `*`, for a corpus that comes in many files."""

import glob
import re
from pathlib import Path

from training.recipe.schema import Data, Files
from zoo_io.errors import InputError, at_key


def with_patterns_expanded(data: Data) -> Data:
    parts = {}
    for part in ("train", "valid", "test"):
        with at_key(f"data.{part}"):
            parts[part] = [one for files in getattr(data, part) for one in expanded(files)]
    return data.model_copy(update=parts)


def expanded(files: Files) -> list[Files]:
    """In the order of their names. Two sides are paired by what their stars stand for."""
    patterns = files.model_dump(include={"file", "source", "target", "links"}, exclude_none=True)
    found = {side: _matches(pattern) for side, pattern in patterns.items()}
    every = {stars: path for paths in found.values() for stars, path in paths.items()}
    for side, paths in found.items():
        for stars in sorted(every.keys() - paths.keys()):
            raise InputError(
                f"{every[stars]} has no partner among {patterns[side]}. The stars of both sides "
                "must stand for the same text."
            )
    return [
        files.model_copy(update={side: paths[stars] for side, paths in found.items()})
        for stars in sorted(every)
    ]


def _matches(pattern: Path) -> dict[tuple[str, ...], Path]:
    fixed = str(pattern).split("*")
    if len(fixed) == 1 or pattern.exists():
        return {(): pattern}
    stars = re.compile("([^/]*)".join(map(re.escape, fixed)))
    names = glob.glob("*".join(map(glob.escape, fixed)))  # noqa: PTH207 (it skips hidden files)
    if not names:
        raise InputError(f"no file matches {pattern}. Put your files there, or name others.")
    return {match.groups(): Path(name) for name in names if (match := stars.fullmatch(name))}
