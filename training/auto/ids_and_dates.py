"""Telling the columns of ids and of dates, however they are named and written."""

import re

from training.auto.column_kinds import Column

ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "hash", "sku", "isbn", "serial", "phone"}
POSTCODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz"}
ID_ENDINGS = {"key", "ref", "reference", "idx", "index", "no", "nr", "num", "number", "row"}
ENTITIES = (
    "user|order|customer|client|ticket|product|item|account|session|row|post|review|case|doc|"
    "msg|message|agent|author|store|tweet"
)
CODE = re.compile(
    r"[A-Za-z#]{1,6}[-_ ]?\d{3,}|[0-9a-fA-F-]{16,}|\S+@\S+"
)  # `C-1042`, a hash, an address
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
# Dates as numbers: a spreadsheet's days, 20240131, and seconds and milliseconds since 1970.
DATE_RANGES = ((36526, 47483), (19000101, 21001231), (9e8, 2.2e9), (9e11, 2.2e12))
LONG_ID = 10**6


def is_id_or_date(column: Column) -> bool:
    """Such a column lets a model learn rows by heart, and says nothing of new ones."""
    words = name_words(column.name) or [""]
    if {*words} & (ID_WORDS | POSTCODE_WORDS | DATE_WORDS) or re.fullmatch(
        f"({ENTITIES})id", words[-1]
    ):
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
    if column.is_named(f"^({ENTITIES})$"):
        return True
    has_fixed_width = lowest >= LONG_ID and len(set(map(len, cells))) == 1
    is_counter = sorted(numbers) in (numbers, numbers[::-1]) or highest - lowest < 2 * len(cells)
    return has_fixed_width or (is_counter and column.distinct == len(cells))


def name_words(name: str) -> list[str]:
    """Split `userID`, `user_id` and `User Id` alike."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
