"""Writing files and folders so that a reader sees the old version or the new one, never half."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from zoo_io.errors import InputError, RunError

SCRATCH = ".zoo-draft"
LOCK = ".zoo-lock"  # A draft's writer holds this file, and the system frees it if the writer dies.
# File managers and notebooks leave these in any folder that they show.
LITTER = (".DS_Store", "._*", "Thumbs.db", "desktop.ini", ".directory", ".ipynb_checkpoints")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be a folder: {error.strerror}. Choose another.") from error


def is_empty(path: Path) -> bool:
    """Return whether nothing is at `path`, or only a folder without any work in it."""
    if not path.is_dir():
        return not path.exists()
    return all(any(map(entry.match, LITTER)) for entry in path.iterdir())


@contextlib.contextmanager
def atomically(path: Path, backup: Path | None = None) -> Iterator[Path]:
    """Yield a place to write a file or folder, which becomes `path` if the block succeeds.

    The file that was at `path` then becomes `backup`.
    """
    make_folder(path.parent)
    scratch = Path(tempfile.mkdtemp(SCRATCH, f".{path.name}.", path.parent))
    draft = scratch / path.name
    try:
        with filelock.FileLock(scratch / LOCK):
            yield draft
            _flush(draft)
            if backup is not None and path.exists():
                path.replace(backup)
            if path.is_dir():  # A rename replaces a file, but not a folder with something in it.
                path.rename(scratch / f"{path.name}.previous")
            draft.replace(path)
    finally:
        _discard(scratch)


def _discard(scratch: Path) -> None:
    """Remove a draft. A folder that had made way for it in vain gets its place back."""
    name = scratch.name.removesuffix(SCRATCH).removeprefix(".").rpartition(".")[0]
    previous, path = scratch / f"{name}.previous", scratch.parent / name
    if previous.is_dir() and not path.exists():
        previous.rename(path)
    shutil.rmtree(scratch, ignore_errors=True)


def _flush(draft: Path) -> None:
    """Sync each file before the rename, to survive a power cut."""
    for path in filter(Path.is_file, (draft, *draft.rglob("*"))):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def remove_drafts(folder: Path, recursive: bool = False) -> None:
    """Remove the drafts that killed processes left behind, and none that is being written."""
    for scratch in list((folder.rglob if recursive else folder.glob)(f".*{SCRATCH}")):
        with contextlib.suppress(OSError):  # It is locked, or gone, or another user's.
            with filelock.FileLock(scratch / LOCK, blocking=False):
                pass
            _discard(scratch)


def lack_of_space(error: BaseException | None) -> str | None:
    """The system's words, if a full disk led to `error`. TensorFlow and h5py only quote them."""
    if error is None:
        return None
    causes = map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
    return next((one for one in causes if one in str(error)), lack_of_space(error.__context__))


@contextlib.contextmanager
def needing_space(folder: Path, outcome: str) -> Iterator[None]:
    """Turn a full disk in this block into a `RunError`, whose message ends with `outcome`."""
    try:
        yield
    except Exception as error:
        if cause := lack_of_space(error):
            raise RunError(
                f"the disk is full ({cause}). Make room in {folder} and in the temporary folder "
                f"(TMPDIR). {outcome}"
            ) from error
        raise


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomically(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write UTF-8 lines atomically, one at a time."""
    with atomically(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
