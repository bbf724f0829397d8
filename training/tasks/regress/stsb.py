"""The STS benchmark (Cer et al. 2017), whose files have no header."""

import csv
from pathlib import Path

from zoo_io.tables.cells import Example

COLUMNS = {"text": "sentence1", "text_pair": "sentence2", "value": "similarity"}


def read_stsb(train: Path, valid: Path, test: Path) -> dict[str, list[Example]]:
    def read(path: Path) -> list[Example]:
        with path.open(encoding="utf-8", newline="") as file:
            return [
                (first, second, repr(float(value))) for first, second, value in csv.reader(file)
            ]

    return {"train": read(train), "valid": read(valid), "test": read(test)}
