"""GoEmotions (Demszky et al. 2020), whose files have no header, and numbers for labels."""

import csv
from pathlib import Path

from savedmodels.tasks.multi_label.label_lists import as_line
from zoo_io.tables.cells import Example


def read_goemotions(train: Path, valid: Path, test: Path, names: Path) -> dict[str, list[Example]]:
    emotions = names.read_text(encoding="utf-8").split()

    def read(path: Path) -> list[Example]:
        with path.open(encoding="utf-8", newline="") as file:
            return [
                (text.strip(), as_line(emotions[int(number)] for number in numbers.split(",")))
                for text, numbers, _ in csv.reader(file, delimiter="\t")
            ]

    return {"train": read(train), "valid": read(valid), "test": read(test)}
