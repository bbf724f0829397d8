"""Writing files and folders so that a reader sees the old version or the new one, never half."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from zoo.errors import InputError


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be a folder: {error.strerror}. Choose another.") from error


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, which becomes `path` if the block succeeds."""
    make_folder(path.parent)
    scratch = Path(tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent))
    draft, previous = scratch / path.name, scratch / f"{path.name}.previous"
    try:
        yield draft
        if path.is_dir():  # A rename replaces a file, but not a folder with something in it.
            path.rename(previous)
        draft.replace(path)
    finally:
        if previous.exists() and not path.exists():
            previous.rename(path)
        shutil.rmtree(scratch)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomically(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write UTF-8 lines atomically, one at a time."""
    with atomically(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
