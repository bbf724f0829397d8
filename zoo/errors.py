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
