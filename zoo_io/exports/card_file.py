"""Writing `MODEL_CARD.md` without losing one that a user has edited.

A card ends with a checksum of its text, which shows whether it is still as it was written.
"""

import hashlib
import logging
from pathlib import Path

from zoo_io.files import atomically

CARD = "MODEL_CARD.md"
CARDS = "MODEL_CARD*.md"  # with the edited ones that were kept
STAMP = b"\n<!-- Written by Attention Zoo, which keeps a copy if you edit it. Checksum: "

log = logging.getLogger(__name__)


def write_card(export: Path, text: str) -> None:
    """Replace the export's card, unless it says this already."""
    path, content = export / CARD, _stamped(text.encode(errors="replace"))
    if path.is_file() and path.read_bytes() == content:
        return
    keep_edited_card(export, export)
    with atomically(path) as draft:
        draft.write_bytes(content)


def keep_edited_card(export: Path, destination: Path) -> None:
    """Copy the export's card to `destination` under another name, if a user has edited it."""
    if not (export / CARD).is_file():
        return
    content = (export / CARD).read_bytes()
    if content == _stamped(content.rpartition(STAMP)[0]):
        return
    name = f"MODEL_CARD.{_checksum(content)}.md"
    with atomically(destination / name) as draft:
        draft.write_bytes(content)
    log.warning(f"{export / CARD} is written anew; your edited one is kept as {name}.")


def _stamped(content: bytes) -> bytes:
    return content + STAMP + f"{_checksum(content)} -->\n".encode()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
