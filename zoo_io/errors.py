"""The exceptions whose messages are meant for the user."""

import contextlib
from collections.abc import Iterator


class InputError(ValueError):
    """A file, option or recipe key is wrong. The message names it and gives the remedy."""


class RunError(RuntimeError):
    """A disk or a worker has failed. The message says what is kept, and how to go on."""


@contextlib.contextmanager
def at_key(where: object) -> Iterator[None]:
    """Say which key or file an `InputError` in this block is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def describe_failure(error: Exception) -> str:
    """One line for the report. TensorFlow puts the cause of a graph's error after a traceback."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [""]
    cause = lines[0]
    if cause.startswith("Graph execution error"):
        cause = next(line for line in reversed(lines) if not line.startswith("[["))
    elif cause.startswith("Exception encountered when calling") and len(lines) > 1:
        cause = lines[1].replace("\x1b[1m", "").replace("\x1b[0m", "")
    return f"{type(error).__name__}: {cause}"
