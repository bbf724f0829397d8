"""TensorFlow's settings that suit some exports. It reads them once, so this precedes its import."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from zoo_io import ONEDNN, USERS_ONEDNN

SMALL = 10_000_000  # parameters
MOST_CALLERS = 16


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_callers() -> int:
    """How many batches run at once. Many ops are too small to share among cores, so two overlap.

    Where no op is shared, each core has one.
    """
    unshared = os.environ.get("TF_NUM_INTRAOP_THREADS") == "1"
    return max(min(usable_cores(), MOST_CALLERS), 2) if unshared else 2


def settings_for(paths: Iterable[Path]) -> dict[str, str]:
    """A small model's ops lose by being split among cores. Its search meets many shapes, and
    oneDNN takes longer to prepare each than it then saves.
    """
    files = [file for path in paths for file in (*path.glob("zoo.json"), *path.glob("*/zoo.json"))]
    try:
        described = [json.loads(file.read_bytes()) for file in files]
        if not all(map(_is_small_and_plain, described)):
            return {}
    except (OSError, ValueError, LookupError, TypeError):  # Loading it will say what is wrong.
        return {}
    searches = all("search" in one for one in described)
    return {"TF_NUM_INTRAOP_THREADS": "1"} | ({ONEDNN: "0"} if searches else {})


def environment_for(paths: Iterable[Path]) -> dict[str, str]:
    """Return this process's environment with those settings. What the user has set stays."""
    users = {name: value for name, value in os.environ.items() if name != ONEDNN or USERS_ONEDNN}
    return {**os.environ, **settings_for(paths), **users}


def are_in_force(paths: Iterable[Path]) -> bool:
    """Return whether this process has those settings already."""
    return environment_for(paths) == dict(os.environ)


def suit(paths: Iterable[Path]) -> None:
    os.environ.update(environment_for(paths))


def share_threads(callers: int) -> None:
    """Give TensorFlow a thread for each simultaneous call, since a long search keeps its own."""
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(max(callers, usable_cores())))


def _is_small_and_plain(described: Mapping[str, Any]) -> bool:
    """bfloat16 needs oneDNN, and compiled code a thread for each caller."""
    small = described["parameters"] <= SMALL
    return small and described.get("precision", "float32") == "float32" and not described.get("xla")
