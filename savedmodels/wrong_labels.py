"""The file of the training examples whose labels are most likely wrong."""

from pathlib import Path

from savedmodels.findings import LabelCheck
from savedmodels.results import WrongLabels
from zoo_io.files import write_text
from zoo_io.tables.writing import as_csv

FILE = Path("predictions/likely-wrong-labels.csv")


def write_wrong_labels(check: LabelCheck | None, out: Path) -> WrongLabels | None:
    """Write the whole ranked list. Without a check, remove that of an earlier comparison."""
    if check is None:
        if (out / FILE).is_file():
            (out / FILE).unlink()
        return None
    texts = max((len(suspect.texts) for suspect in check.suspects), default=1)
    names = ["text", "text_pair", *(f"text_{number}" for number in range(3, texts + 1))][:texts]
    rows = [
        [suspect.place, *suspect.texts, suspect.given, suspect.predicted, f"{suspect.doubt:.6g}"]
        for suspect in check.suspects
    ]
    write_text(out / FILE, as_csv([["place", *names, "given", "predicted", "doubt"], *rows]))
    return WrongLabels(
        model=check.model, examples=check.examples, suspects=len(rows), file=FILE.as_posix()
    )
