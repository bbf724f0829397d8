"""Word alignments for a user's sentence pairs."""

from collections.abc import Sequence

from savedmodels.runtime.exported import Exported
from zoo_io.errors import InputError


def align_lines(model: Exported, lines: Sequence[str], name: str, first_line: int) -> list[str]:
    """Align each line's source and translation, which have ` ||| ` or a tab between them."""
    if not model.offers("align"):
        raise model.lacks(
            "has no word alignments",
            "Only a translator that attends to words has them, and no ensemble. If an earlier "
            "release wrote it, export its .keras file again.",
        )
    pairs = [
        line.split("|||" if "|||" in line else "\t") if line.strip() else ["", ""] for line in lines
    ]
    for number, pair in enumerate(pairs, first_line):
        if len(pair) != 2:
            raise InputError(
                f"{name}, line {number}: put one tab or ` ||| ` between source and translation."
            )
    sources, targets = zip(*pairs, strict=True)
    found = model.call("align", sources, targets)
    model.note_cuts(found, name, range(first_line, first_line + len(lines)))
    return [one["links"].decode() for one in found]
