"""Telling whether a table has a number to predict from its text."""

from collections.abc import Iterator

from training.auto.column_kinds import LABEL_NAMES, Column
from training.auto.ids_and_dates import is_id_or_date
from training.auto.table_columns import TableColumns, is_circumstance
from training.tasks.drafting import Evidence, Guess
from training.tasks.whole_text import WholeTextDrafting

SURE_NAMES = "^(label|value|target)$"
SCORE_NAMES = "score|similarity|relatedness|rating|target|label"
AMOUNT_NAMES = "price|cost|salary|amount|value|hours|minutes|duration"


class RegressDrafting(WholeTextDrafting):
    def guesses_from_table(self, table: TableColumns) -> Iterator[Guess]:
        names = [SURE_NAMES, SCORE_NAMES, AMOUNT_NAMES]
        numbers = [
            column
            for column in table.of_kind("number", "grade", named=names)
            if column.is_named(SURE_NAMES) or not (is_id_or_date(column) or column.is_flag)
        ]
        if table.answers:
            numbers = [column for column in table.answers if column.kind in ("number", "grade")]
        if not (table.texts and numbers):
            return
        # A grade, such as stars from 1 to 5, is taken for a label unless its name says otherwise.
        measured = [
            column for column in numbers if column.kind == "number" or column.is_named("^value$")
        ]
        if measured and (table.answers or _is_the_answer(measured[-1], table)):
            yield self.guess(Evidence.NUMBER, table, measured[-1:], value=measured[-1].name)
        yield self.guess(Evidence.IF_ASKED, table, numbers[-1:], value=numbers[-1].name)


def _is_the_answer(number: Column, table: TableColumns) -> bool:
    """Return whether a number is likelier to be the answer than a label or a series is."""
    label = table.label if table.label and not is_circumstance(table.label) else None
    if label and label is not number and label.is_named(f"^target$|{LABEL_NAMES}"):
        return number.is_named(SURE_NAMES) and not label.is_named("^labels?$")
    is_series = any(time.distinct == len(time.cells) for time in table.of_kind("time"))
    return number.is_named(f"{SURE_NAMES}|{SCORE_NAMES}|{AMOUNT_NAMES}") or not (label or is_series)
