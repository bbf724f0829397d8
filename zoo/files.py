"""Writing files and folders so that a reader sees the old version or the new one, never half."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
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
