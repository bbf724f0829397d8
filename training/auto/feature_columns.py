"""Which of a table's further columns are drafted as features. Ids and dates never are."""

import re
from collections.abc import Sequence

from training.auto.column_kinds import Column
from training.auto.table_columns import TableColumns
from zoo_io.tables.labelled import label_key

MOST_DRAFTED_CATEGORIES = 50  # A column with more of them names customers or products.
ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "hash", "sku", "isbn", "serial", "phone", "zip"}
ID_ENDINGS = {"key", "ref", "reference", "idx", "index", "no", "nr", "num", "number", "row"}
JOINED_ID = re.compile(
    "(user|order|customer|client|ticket|product|item|account|session|row|post|review|case|doc|"
    "msg|message|agent|author|store|tweet)id"
)
CODE = re.compile(r"[A-Za-z#]{1,6}[-_ ]?\d{3,}|[0-9a-fA-F-]{16,}")  # such as `C-1042`, or a hash
DATE_WORDS = {
    "date",
    "datetime",
    "timestamp",
    "ts",
    "epoch",
    "dob",
    "created",
    "updated",
    "modified",
}
DATE_ENDINGS = {"at", "on", "year", "month", "day", "week", "quarter"}
YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
# The numbers that dates become: 20240131, and seconds and milliseconds since 1970.
DATE_RANGES = ((19000101, 21001231), (9e8, 2.2e9), (9e11, 2.2e12))
LONG_ID = 10**6


def draft_features(table: TableColumns, answers: Sequence[Column]) -> dict[str, list[str]]:
    """Return the key `features` for a model that predicts these columns, if any others suit."""
    names = [
        column.name
        for column in table.of_kind("number", "grade", "label")
        if column not in answers
        and (column.kind != "label" or column.distinct <= MOST_DRAFTED_CATEGORIES)
        and not is_id_or_date(column)
        and not any(_is_another_spelling(column, answer) for answer in answers)
    ]
    return {"features": names} if names else {}


def is_id_or_date(column: Column) -> bool:
    """Such a column lets a model learn rows by heart, and says nothing of new ones."""
    words = _words_of(column.name) or [""]
    if {*words} & (ID_WORDS | DATE_WORDS) or JOINED_ID.fullmatch(words[-1]):
        return True
    # `visits_per_day` and `day_of_week` are no dates.
    if words[-1] in ID_ENDINGS | DATE_ENDINGS and not {"per", "of"} & {*words}:
        return True
    cells = list(filter(None, column.cells))
    if column.kind == "label":
        return 2 * sum(bool(CODE.fullmatch(cell) or YEAR.search(cell)) for cell in cells) > len(
            cells
        )
    if not all(cell.replace(".", "", 1).isdecimal() for cell in cells):
        return False
    numbers = list(map(float, cells))
    lowest, highest = min(numbers), max(numbers)
    if any(start <= lowest and highest <= end for start, end in DATE_RANGES):
        return True
    if not all(map(str.isdecimal, cells)):
        return False
    has_fixed_width = lowest >= LONG_ID and len(set(map(len, cells))) == 1
    is_counter = sorted(numbers) in (numbers, numbers[::-1]) or highest - lowest < 2 * len(cells)
    return has_fixed_width or (is_counter and column.distinct == len(cells))


def _is_another_spelling(column: Column, answer: Column) -> bool:
    """Return whether a column is the answer again, as `label_text` is beside `label`."""
    if {*_words_of(column.name)}.isdisjoint(_words_of(answer.name)):
        return False
    pairs = set(zip(map(label_key, column.cells), map(label_key, answer.cells), strict=True))
    return len(pairs) == len(dict(pairs)) == len({label for _, label in pairs})


def _words_of(name: str) -> list[str]:
    """Split `userID`, `user_id` and `User Id` alike."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
