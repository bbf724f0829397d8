"""A table's row of numbers and categories as an encoder's input."""

import collections
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf
import tensorflow_text

from zoo.errors import InputError
from zoo.text.listed import ListedTokenizer
from zoo.text.tokenizer import Tokenizer

NUMBER = r"[-+−]?[0-9]*[.,]?[0-9]+"
CHARACTERS = "0123456789.-"
SPELLINGS = ((r"^\+", ""), ("−", "-"), (",", "."), (r"(\.[0-9]*?)0+$", r"\1"), (r"\.$", ""))
MOST_CATEGORIES = 10_000  # of a column; rarer ones are unknown


@keras.saving.register_keras_serializable("zoo")
class RecordTokenizer(ListedTokenizer):
    """Reads cells between tabs. Each piece names its column, as in `sky=clear` or `high=2`.

    `columns` maps each name to its categories, or to None for numbers. A number is spelt digit by
    digit, so that a decoder can copy it. `NAME=` stands for a missing value.
    """

    strips = False

    def __init__(
        self, columns: Mapping[str, Sequence[str] | None] | Sequence[Any], name: str | None = None
    ) -> None:
        kinds = {key: None if one is None else tuple(one) for key, one in dict(columns).items()}
        values = {key: CHARACTERS if one is None else one for key, one in kinds.items()}
        super().__init__([f"{key}={one}" for key in values for one in ("", *values[key])], name)
        self.columns, self.categories = tuple(kinds), tuple(kinds.values())

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        cells = tf.strings.split(text, "\t").to_tensor("", shape=[None, len(self.columns)])
        fields = []
        for place, name in enumerate(self.columns):
            cell = tf.strings.strip(cells[:, place])
            if self.categories[place] is None:
                pieces = _digits(cell)
            else:
                pieces = tf.RaggedTensor.from_tensor(_folded(cell)[:, None])
            fields.append(pieces.with_values(f"{name}=" + pieces.values))
        return self.look_up(tf.concat(fields, 1))

    def get_config(self) -> dict[str, Any]:
        columns = zip(self.columns, self.categories, strict=True)
        return {"name": self.name, "columns": [[key, one and list(one)] for key, one in columns]}


def _digits(cell: tf.Tensor) -> tf.RaggedTensor:
    """What is no number is missing, and has one empty piece."""
    is_number = tf.strings.regex_full_match(cell, NUMBER)
    for pattern, rewrite in SPELLINGS:
        cell = tf.strings.regex_replace(cell, pattern, rewrite)
    characters = tf.strings.bytes_split(tf.where(is_number & (cell != ""), cell, " "))
    return characters.with_values(tf.strings.strip(characters.values))


def _folded(cells: Any) -> tf.Tensor:
    return tensorflow_text.case_fold_utf8(cells)


def _holds_numbers(cells: Iterable[str]) -> bool:
    """Whether most of a column's filled cells are numbers."""
    filled = [bool(re.fullmatch(NUMBER, cell)) for cell in cells if cell]
    return 2 * sum(filled) > len(filled)


def learn_records(records: Iterable[str], columns: Sequence[str]) -> Tokenizer:
    """From records, whose cells have tabs between them and are those of `columns`."""
    rows = [[cell.strip() for cell in record.split("\t")] for record in records]
    for number, row in enumerate(rows, 1):
        if len(row) != len(columns):
            raise InputError(f"record {number} has {len(row)} cells for {len(columns)} columns.")

    def categories(cells: list[str]) -> list[str] | None:
        if _holds_numbers(cells):
            return None
        counts = collections.Counter(one.decode() for one in _folded(cells).numpy() if one)
        return sorted(one for one, _ in counts.most_common(MOST_CATEGORIES))

    return RecordTokenizer(
        {name: categories([row[n] for row in rows]) for n, name in enumerate(columns)}
    )
