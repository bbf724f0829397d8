"""Writing files and folders so that a reader sees the old version or the new one, never half."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from zoo.errors import InputError

SCRATCH = ".zoo-draft"


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be a folder: {error.strerror}. Choose another.") from error


@contextlib.contextmanager
def atomically(path: Path, backup: Path | None = None) -> Iterator[Path]:
    """Yield a place to write a file or folder, which becomes `path` if the block succeeds.

    The file that was at `path` then becomes `backup`.
    """
    make_folder(path.parent)
    scratch = Path(tempfile.mkdtemp(SCRATCH, f".{path.name}.", path.parent))
    draft, previous = scratch / path.name, scratch / f"{path.name}.previous"
    try:
        yield draft
        _flush(draft)
        if backup is not None and path.exists():
            path.replace(backup)
        if path.is_dir():  # A rename replaces a file, but not a folder with something in it.
            path.rename(previous)
        draft.replace(path)
    finally:
        if previous.exists() and not path.exists():
            previous.rename(path)
        shutil.rmtree(scratch)


def _flush(draft: Path) -> None:
    """Or a power cut could leave the new name without its content."""
    for path in filter(Path.is_file, (draft, *draft.rglob("*"))):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def remove_drafts(folder: Path) -> None:
    """Those that killed processes left behind. No other may be writing there."""
    for scratch in list(folder.rglob(f".*{SCRATCH}")):
        shutil.rmtree(scratch, ignore_errors=True)


def lack_of_space(error: BaseException | None) -> str | None:
    """The system's words, if a full disk led to `error`. TensorFlow and h5py only quote them."""
    if error is None:
        return None
    causes = map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
    return next((one for one in causes if one in str(error)), lack_of_space(error.__context__))


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomically(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write UTF-8 lines atomically, one at a time."""
    with atomically(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
