"""A table's row of numbers and categories as an encoder's input."""

import collections
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf
import tensorflow_text

from zoo.text.listed import ListedTokenizer
from zoo.text.sample import MIN_EXAMPLES, example_key, repeated, rows_with_text
from zoo.text.tokenizer import SPACE, Tokenizer
from zoo_io.errors import InputError
from zoo_io.text import numbers

CHARACTERS = "0123456789.-"
MOST_CATEGORIES = 10_000  # of a column; rarer ones are unknown
SPACES = rf"[{SPACE}\x1c-\x1f]+"  # where Python's `str.split` splits
ZEROS = "0" * 100  # An exponent has two digits, so it moves the point by fewer places than these.
TRAILING_ZEROS = ((r"(\.[0-9]*?)0+$", r"\1"), (r"\.$", ""))

log = logging.getLogger(__name__)


@keras.saving.register_keras_serializable("zoo")
class RecordTokenizer(ListedTokenizer):
    """Reads cells between tabs. Each piece names its column, as in `sky=clear` or `high=2`.

    `columns` maps each name to its categories, or to None for numbers. A number is spelt digit by
    digit, so that a decoder can copy it. `NAME=` stands for a missing value.

    `decimal_marks` maps columns of numbers to "." or ",", which says what `1,200` means there. The
    others have a point. If it is None, as in files of format 1, either mark is a decimal one and
    no other form of number is known.
    """

    strips = False

    def __init__(
        self,
        columns: Mapping[str, Sequence[str] | None] | Sequence[Any],
        name: str | None = None,
        decimal_marks: Mapping[str, str] | Sequence[Any] | None = None,
    ) -> None:
        kinds = {
            key: None if cells is None else tuple(cells) for key, cells in dict(columns).items()
        }
        values = {key: CHARACTERS if cells is None else cells for key, cells in kinds.items()}
        super().__init__([f"{key}={value}" for key in values for value in ("", *values[key])], name)
        self.columns, self.categories = tuple(kinds), tuple(kinds.values())
        self.decimal_marks = None if decimal_marks is None else tuple(dict(decimal_marks).items())

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        cells = tf.strings.split(text, "\t").to_tensor("", shape=[None, len(self.columns)])
        if self.decimal_marks is None:
            cells = tf.strings.strip(cells)
            plain = _simple_numbers(cells)
        else:
            cells = tf.strings.strip(tf.strings.regex_replace(cells, SPACES, " "))
            marks = dict(self.decimal_marks)
            plain = _plain_numbers(cells, [marks.get(name) == "," for name in self.columns])
        fields = []
        for place, name in enumerate(self.columns):
            if self.categories[place] is None:
                pieces = _characters(plain[:, place])
            else:
                pieces = tf.RaggedTensor.from_tensor(_folded(cells[:, place])[:, None])
            fields.append(pieces.with_values(f"{name}=" + pieces.values))
        return self.look_up(tf.concat(fields, 1))

    def description(self) -> dict[str, Any]:
        """Return this tokenizer's part of an export's `zoo.json`."""
        config = self.get_config()
        return {"record": dict(config["columns"]), "decimal_marks": dict(self.decimal_marks or ())}

    def get_config(self) -> dict[str, Any]:
        columns = zip(self.columns, self.categories, strict=True)
        marks = self.decimal_marks
        return {
            "name": self.name,
            "columns": [[key, None if cells is None else list(cells)] for key, cells in columns],
            "decimal_marks": None if marks is None else [list(pair) for pair in marks],
        }


def _rewritten(text: tf.Tensor, *rewrites: tuple[str, str]) -> tf.Tensor:
    for pattern, replacement in rewrites:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text


def _plain_numbers(cells: tf.Tensor, has_decimal_comma: Sequence[bool]) -> tf.Tensor:
    """Spell cells [batch, column] as plainly as `-1200.5`, and those that are no number as "".

    This is `numbers.read_number` in TensorFlow's ops. It works on the text, so no digit is lost.
    """
    lookalikes = numbers.lookalikes().items()
    cells = _rewritten(cells, *((f"[{others}]", plain) for plain, others in lookalikes))
    fits = {
        mark: tf.strings.regex_full_match(cells, pattern.pattern)
        for mark, pattern in numbers.NUMBER.items()
    }
    is_number = fits["."] | fits[","]
    cells = tf.where(is_number, cells, "0")
    sign = tf.where(tf.strings.regex_full_match(cells, f".*(?:{numbers.NEGATIVE}).*"), "-", "")
    unsigned = _rewritten(cells, (f"^[{numbers.SIGNS}]|[{numbers.SIGNS}]$", ""))
    by_mark = {
        mark: _rewritten(unsigned, (f"[{separators}]", ""), (",", "."))
        for mark, separators in numbers.SEPARATORS.items()
    }
    by_comma = fits[","] & (tf.constant(has_decimal_comma) | ~fits["."])
    plain = _without_exponent(tf.where(by_comma, by_mark[","], by_mark["."]))
    return tf.where(is_number, sign + plain, "")


def _without_exponent(number: tf.Tensor) -> tf.Tensor:
    """Move the point of an unsigned number by its exponent, and drop the zeros at both ends."""
    exponent = _rewritten(number, (r"^[^eE]*[eE]?\+?", ""), ("^$", "0"))
    whole = _rewritten(number, ("[.eE].*", ""))
    point = len(ZEROS) + tf.strings.length(whole) + tf.strings.to_number(exponent, tf.int32)
    digits = ZEROS + _rewritten(number, (r"\.|[eE].*", "")) + ZEROS
    before = tf.strings.substr(digits, tf.zeros_like(point), point)
    after = tf.strings.substr(digits, point, tf.strings.length(digits))
    return _rewritten(before + "." + after, ("^0+([0-9])", r"\1"), *TRAILING_ZEROS)


def _simple_numbers(cells: tf.Tensor) -> tf.Tensor:
    """Read numbers for a model without decimal marks: a sign, digits, and a point or a comma."""
    plain = _rewritten(cells, (r"^\+", ""), ("−", "-"), (",", "."), *TRAILING_ZEROS)
    return tf.where(tf.strings.regex_full_match(cells, r"[-+−]?[0-9]*[.,]?[0-9]+"), plain, "")


def _characters(plain: tf.Tensor) -> tf.RaggedTensor:
    """Split numbers into their characters. A missing number has one empty piece."""
    characters = tf.strings.bytes_split(tf.where(plain == "", " ", plain))
    return characters.with_values(tf.strings.strip(characters.values))


def _folded(cells: Any) -> tf.Tensor:
    return tensorflow_text.case_fold_utf8(cells)


def learn_records(
    records: Iterable[str | Sequence[str]],
    columns: Sequence[str],
    *,
    decimal_marks: numbers.Marks | None = None,
    min_examples: int = MIN_EXAMPLES,
) -> Tokenizer:
    """Learn from records, or from examples of (record, text). Cells have tabs between them.

    A column of numbers gets the decimal mark that its cells show, unless `decimal_marks` names it.
    A category of several characters is kept only if `min_examples` distinct examples have it, so
    that an export does not give away a name from a single row.
    """
    records = rows_with_text(records)
    examples = [(record,) if isinstance(record, str) else tuple(record) for record in records]
    rows = [[" ".join(cell.split()) for cell in record.split("\t")] for record, *_ in examples]
    for number, row in enumerate(rows, 1):
        if len(row) != len(columns):
            raise InputError(f"record {number} has {len(row)} cells for {len(columns)} columns.")
    given = {name: mark for name, mark in (decimal_marks or {}).items() if mark}
    if not set(given.values()) <= {".", ","} or not given.keys() <= set(columns):
        raise InputError(f"decimal_marks maps names of columns to '.' or ',', not {given}.")

    cells = {name: [row[place] for row in rows] for place, name in enumerate(columns)}
    numeric = {name: cells[name] for name in columns if numbers.mostly_numbers(cells[name])}
    shown = numbers.decimal_marks_of(
        {name: column for name, column in numeric.items() if name not in given},
        lambda name, index: f"record {index + 1}, '{name}'",
    )
    marks = {name: mark for name in numeric if (mark := given.get(name) or shown[name])}
    keys = [*map(example_key, examples)]
    kinds = {
        name: None if name in numeric else _categories(name, cells[name], keys, min_examples)
        for name in columns
    }
    return RecordTokenizer(kinds, decimal_marks=marks)


def _categories(
    name: str, cells: Sequence[str], keys: Sequence[bytes], min_examples: int
) -> list[str]:
    """Return the commonest of a column's categories that enough examples, named by `keys`, have."""
    folded = [cell.decode() for cell in _folded(tf.constant(cells, tf.string)).numpy()]
    shared = repeated(((key, [cell]) for key, cell in zip(keys, folded, strict=True)), min_examples)
    rare = {cell for cell in folded if cell not in shared and len(cell) > 1}
    if rare:
        log.warning(
            f"'{name}': a category that is in fewer than {min_examples} examples is read as "
            f"unknown. This column has {len(rare):,}."
        )
    counts = collections.Counter(cell for cell in folded if cell and cell not in rare)
    return sorted(cell for cell, _ in counts.most_common(MOST_CATEGORIES))
