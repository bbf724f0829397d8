"""The one exception for input that the user can put right."""

import contextlib
from collections.abc import Iterator


class InputError(ValueError):
    """A file, option or recipe key is wrong. The message names it and gives the remedy."""


@contextlib.contextmanager
def at_key(where: object) -> Iterator[None]:
    """Say which key or file an `InputError` in this block is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
