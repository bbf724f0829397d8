"""The roles that a table's columns could play, which each task judges for itself."""

from collections.abc import Sequence

from training.auto.column_kinds import (
    CIRCUMSTANCE_NAMES,
    CLASS_NAMES,
    LABEL_NAMES,
    TEXT_NAMES,
    Column,
    Kind,
    columns_of,
    is_a_cell,
)
from training.auto.ids_and_dates import is_id_or_date
from zoo_io.options import unknown
from zoo_io.tables.cells import name_key
from zoo_io.tables.table import Table

PAIR_NAMES = (("premise", "hypothesis"), ("text", "text_pair"))


class TableColumns:
    """The columns of a user's table, each with the kind that it seems to hold."""

    def __init__(self, table: Table, answers: Sequence[str] = ()) -> None:
        """`answers` names the columns that are to be predicted, if the user has said so."""
        self.all = columns_of(table)
        by_key = {name_key(column.name): column for column in self.all}
        for name in answers:
            if name_key(name) not in by_key:
                raise unknown("column", name, (column.name for column in self.all))
        self.answers = [by_key[name_key(name)] for name in answers]

    def of_kind(self, *kinds: Kind, named: Sequence[str] = ()) -> list[Column]:
        """Return the columns of these kinds. Those whose names fit the patterns best come last."""
        found = [column for column in self.all if column.kind in kinds]
        return sorted(found, key=lambda column: [column.is_named(pattern) for pattern in named])

    @property
    def texts(self) -> list[Column]:
        """The columns of text, the longest first."""
        return sorted(
            (text for text in self.of_kind("text") if text not in self.answers),
            key=lambda column: -column.characters,
        )

    @property
    def label(self) -> Column | None:
        """The column that is likeliest to hold a text's label, or its labels."""
        if self.answers:
            return self.answers[0]
        best_names = ["^labels?$", "^target$", CLASS_NAMES, LABEL_NAMES]
        labels = self.of_kind("label", "grade", "several labels", named=best_names)
        labels.sort(key=lambda column: not is_circumstance(column))
        return labels[-1] if labels else None

    def text_inputs(self) -> dict[str, str]:
        """Name the longest text, or a pair such as `sentence1` and `sentence2`."""
        names = {text.name.strip().lower(): text.name for text in self.texts}
        for first, second in PAIR_NAMES:
            if first in names and second in names:
                return {"text": names[first], "text_pair": names[second]}
        longest = self.texts[0]
        alike = [text.name for text in self.of_kind("text") if text.stem == longest.stem]
        return (
            {"text": alike[0], "text_pair": alike[1]} if len(alike) == 2 else {"text": longest.name}
        )

    def several_labels(self) -> list[Column]:
        """Return the columns that give a text several labels, if there are any."""
        label, flags = self.label, [column for column in self.all if column.is_flag]
        if label and label.kind == "several labels":
            return [label]
        if self.answers:
            return self.answers if len(self.answers) > 1 else []
        if label and label.is_named(LABEL_NAMES):
            # `label1` and `label2`, or the flags `label_joy` and `label_fear`
            alike = [
                column
                for column in self.of_kind("label", "grade", "other")
                if (column.stem == label.stem and column.distinct)
                or (label.is_flag and column in flags and column.is_named(CLASS_NAMES))
            ]
            return alike if len(alike) > 1 and not label.is_named("^label$") else []
        # Beside `toxic` and `insult`, `is_premium` is no label.
        plain = [column for column in flags if not column.is_named("^(is|has)[ _]")]
        flags = plain if len(plain) > 1 else flags
        fewest = 2 if label is None or label.is_flag else 3
        return flags if len(flags) >= fewest else []

    def seems_headless(self) -> bool:
        """Return whether the table's first row is an example, and no header."""
        telling = self.of_kind("label", "several labels", "grade")
        # pandas numbers its columns.
        if any(text.is_named(f"^({TEXT_NAMES}|0|1)$") for text in self.texts):
            return False
        if times := self.of_kind("time"):
            return any(map(is_a_cell, times))
        if telling:
            return any(map(is_a_cell, telling))
        return any(map(is_a_cell, self.texts)) and all(map(is_a_cell, self.of_kind("number")))


def is_circumstance(column: Column) -> bool:
    """Return whether a column is unlikely to be the answer, such as a channel or a postcode."""
    is_named_like_a_label = column.is_named(f"^target$|{LABEL_NAMES}")
    return not is_named_like_a_label and (
        column.is_named(CIRCUMSTANCE_NAMES) or is_id_or_date(column)
    )
