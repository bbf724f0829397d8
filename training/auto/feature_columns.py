"""Which of a table's further columns are drafted as features. Ids and dates never are."""

from collections.abc import Sequence

from training.auto.column_kinds import Column
from training.auto.ids_and_dates import is_id_or_date, name_words
from training.auto.table_columns import TableColumns
from zoo_io.tables.labelled import label_key
from zoo_io.tables.numbers import without_unit

MOST_DRAFTED_CATEGORIES = 50  # A column with more of them names customers or products.
SHARE_IN_ONE_UNIT = 0.9


def draft_features(table: TableColumns, answers: Sequence[Column]) -> dict[str, list[str]]:
    """Return the key `features` for a model that predicts these columns, if any others suit."""
    names = [
        column.name
        for column in table.of_kind("number", "grade", "label")
        if column not in answers
        and (column.kind != "label" or column.distinct <= MOST_DRAFTED_CATEGORIES)
        and (column.kind != "number" or _has_one_unit(column))
        and not is_id_or_date(column)
        and not any(_is_another_spelling(column, answer) for answer in answers)
    ]
    return {"features": names} if names else {}


def _has_one_unit(column: Column) -> bool:
    """Amounts in several currencies cannot be compared."""
    cells = list(filter(None, column.cells))
    return sum(map(bool, without_unit(cells))) >= SHARE_IN_ONE_UNIT * len(cells)


def _is_another_spelling(column: Column, answer: Column) -> bool:
    """Return whether a column is the answer again, as `label_text` is beside `label`."""
    if {*name_words(column.name)}.isdisjoint(name_words(answer.name)):
        return False
    pairs = set(zip(map(label_key, column.cells), map(label_key, answer.cells), strict=True))
    return len(pairs) == len(dict(pairs)) == len({label for _, label in pairs})
