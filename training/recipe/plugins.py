"""Users' Python files that register layers or tasks."""

import runpy
from collections.abc import Iterable
from pathlib import Path

from zoo_io.errors import InputError


def load_plugins(paths: Iterable[Path]) -> None:
    """Run each file. The classes it defines have its path as their `__module__`."""
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path}: there is no such plugin file. Check the path.")
        try:
            runpy.run_path(str(path), run_name=str(path))
        except Exception as error:
            raise InputError(
                f"{path} raised {type(error).__name__}: {error}. Run it with Python to see where."
            ) from error
