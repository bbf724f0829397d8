"""An export's folder: which files are its own, whether they are whole, and how it is replaced."""

import contextlib
import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from zoo_io.errors import InputError
from zoo_io.exports.card_file import CARD, CARDS, keep_edited_card
from zoo_io.exports.formats import FORMATS
from zoo_io.files import atomically, is_empty, remove_drafts

FORMAT = 1
DESCRIPTION = "zoo.json"
OWN_FILES = (DESCRIPTION, CARD, "saved_model.pb", "fingerprint.pb", "variables/variables.*")


@contextlib.contextmanager
def loadable_path(path: Path) -> Iterator[str]:
    """Yield a name by which TensorFlow can load the SavedModel at `path`.

    TensorFlow takes the path of the variables for a pattern, so `run[1]` is reached by a link.
    """
    if not set(str(path)) & set("*?[]\\"):
        yield str(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "export")
        link.symlink_to(path.resolve())
        yield str(link)


def stored_description(path: Path) -> dict[str, Any]:
    """Return the export's `zoo.json`, or an empty dict if that is missing or unreadable."""
    with contextlib.suppress(OSError, ValueError):
        description = json.loads((path / DESCRIPTION).read_bytes())
        if isinstance(description, dict) and "versions" in description:
            return description
    return {}


def checksums(path: Path) -> dict[str, str]:
    """Return the SHA-256 of each file in a folder, by its relative path."""
    files = sorted(filter(Path.is_file, path.rglob("*")))
    return {file.relative_to(path).as_posix(): checksum_of(file) for file in files}


def damaged_files(path: Path, description: Mapping[str, Any]) -> list[str]:
    """Return the names of an export's files that are missing, or not as they were written."""
    return [
        name
        for name, checksum in description["files"].items()
        if not (path / name).is_file() or checksum_of(path / name) != checksum
    ]


def megabytes_of(path: Path) -> float:
    """Return the size of an export without its model card, which scoring rewrites."""
    files = set(filter(Path.is_file, path.rglob("*"))) - set(path.glob(CARDS))
    return sum(file.stat().st_size for file in files) / 1e6


def check_destination(path: Path) -> None:
    """Refuse a place that holds anything but an earlier export, whole or damaged."""
    has_model = any((path / known.model_file).is_file() for known in FORMATS.values())
    damaged = has_model and (path / DESCRIPTION).is_file()
    if not (is_empty(path) or damaged or stored_description(path)):
        raise InputError(
            f"{path} holds something other than an export, or an export without its {DESCRIPTION}. "
            "Move it elsewhere, or choose a new folder."
        )


@contextlib.contextmanager
def replacing_export(path: Path) -> Iterator[Path]:
    """Yield a place to write an export, which replaces the one at `path` if the block succeeds.

    Files that a user has added to the earlier export, such as warm-up requests, move along.
    So does a model card that the user has edited, under another name.
    """
    path = path.resolve()
    remove_drafts(path.parent)
    with atomically(path) as draft:
        yield draft
        keep_edited_card(path, draft)
        earlier = _own_files(path)
        for entry in sorted(set(path.rglob("*")) - earlier):
            target = draft / entry.relative_to(path)
            if entry.is_dir() and not entry.is_symlink():
                target.mkdir(exist_ok=True)
            elif not target.exists():
                shutil.copy2(entry, target, follow_symlinks=False)


def copy_export(source: Path, path: Path) -> None:
    """Replace the export at `path` with the one at `source`."""
    with replacing_export(path) as draft:
        (draft / "assets").mkdir(parents=True)
        for file in _own_files(source):
            target = draft / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, target)


def _own_files(path: Path) -> set[Path]:
    listed = stored_description(path).get("files", ())
    usual = {file for pattern in OWN_FILES for file in path.glob(pattern)}
    return usual | {path / name for name in listed}


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_description(path: Path) -> dict[str, Any]:
    """Return an export's `zoo.json`, and refuse a folder that this release cannot use."""
    if not path.exists():
        raise InputError(f"{path}: there is no such folder. Check the path.")
    try:
        description = json.loads((path / DESCRIPTION).read_bytes())
        newer = description["format"] > FORMAT
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is not an export: it has no readable {DESCRIPTION}. Give a folder such as "
            "DIR/savedmodels/NAME, or make one from a .keras file with `zoo export`."
        ) from error
    if newer:
        raise InputError(f"{path} was written by a later release. Upgrade attention-zoo.")
    return description
