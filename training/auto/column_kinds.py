"""What a table's columns seem to hold: text, labels, numbers, times or files."""

import collections
import itertools
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from zoo_io.errors import InputError
from zoo_io.series.times import times_of
from zoo_io.tables.labelled import distinct_labels, label_key, labels_in
from zoo_io.tables.numbers import CURRENCY_SIGN, readings, without_unit
from zoo_io.tables.table import Table
from zoo_io.text.scripts import split_words

# A grade is a number that can serve as a label, such as stars from 1 to 5.
Kind = Literal[
    "text",
    "several texts",
    "label",
    "several labels",
    "grade",
    "number",
    "time",
    "image",
    "vectors",
    "object",
    "other",
]

TEXT_NAMES = (
    "text|review|sentence|comment|message|body|content|tweet|e-?mail|sms|"
    "文本|评论|内容|テキスト|本文|レビュー|ข้อความ|รีวิว"
)
CLASS_NAMES = (
    "label|class|categor|sentiment|topic|intent|emotion|tags|"
    "标签|標籤|类别|類別|分类|分類|ラベル|カテゴリ|ป้ายกำกับ|หมวดหมู่"
)
LABEL_NAMES = (
    f"{CLASS_NAMES}|rating|stars|type|judge?ment|polarity|priority|severity|urgency|outcome|"
    r"^tag_?\d$"
)
PLURAL_NAMES = "(labels|tags|topics|categories|classes|emotions|intents|genres)$"
TARGET_NAMES = "target|translation|answer|summary|output|report|译文|翻译|訳|คำแปล"
# Such a column says where a row comes from, and is seldom what is to be predicted.
CIRCUMSTANCE_NAMES = (
    "^(channel|kanal|source|country|region|city|language|lang|device|platform|shop|store|currency|"
    "plan|split)$"
)
TIME_NAMES = "date|time|year|day|week|month|step"
ID_NAMES = r"(.*[ _-])?(id|idx|no\.?|nr\.?|number|index)|#|unnamed: \d+|__index_level_\d+__|"
FILE_ENDINGS: dict[Kind, tuple[str, ...]] = {
    "image": (".png", ".jpg", ".jpeg"),
    "vectors": (".npy",),
}
FLAGS = ({"0", "1"}, {"false", "true"}, {"no", "yes"}, {"n", "y"}, {"", "1"}, {"", "x"})
THREE_NUMBERS = re.compile(r"\d+,\d\d?,\d\d?\b")
MOST_GRADES = 20
LONGEST_LABEL = 4  # words, on average
SAMPLED_CELLS = 1000


class Column(NamedTuple):
    name: str
    kind: Kind
    cells: Sequence[str]
    distinct: int

    def is_named(self, pattern: str) -> bool:
        return _is_named(self.name, pattern)

    @property
    def stem(self) -> str:
        """Its name in lower case, without a closing number, `_a` or `_b`."""
        return re.sub(r"[ _-]?\d+$|[ _-][ab]$", "", self.name.strip().lower())

    @property
    def characters(self) -> int:
        return sum(map(len, self.cells))

    @property
    def is_flag(self) -> bool:
        """Whether it says yes or no for each row."""
        values = set(map(label_key, set(self.cells))) if self.distinct <= 2 else set()
        return values in FLAGS or values - {""} in FLAGS


def columns_of(table: Table) -> list[Column]:
    """Return the columns that a recipe can name, each with its kind."""
    columns = []
    for name in table.header:
        if len(table.places(name)) == 1:
            cells = table.column(name)
            distinct = len(set(map(label_key, set(cells) - {""})))
            if distinct == 1:  # Letter case may be all that tells two labels apart.
                distinct = len(distinct_labels(filter(None, cells)))
            kind = _kind(name, list(filter(None, cells)), distinct, table.cells(name))
            columns.append(Column(name, kind, cells, distinct))
    return _with_long_labels(columns)


def usual_names(names: Sequence[str]) -> int:
    """Count the names that tables commonly give a column, such as `text`. One alone is chance."""
    usual = f"({TEXT_NAMES}|{LABEL_NAMES}|{TARGET_NAMES}|{TIME_NAMES}|category|source|id)s?"
    count = sum(bool(re.fullmatch(usual, name.strip(), re.IGNORECASE)) for name in names)
    return count if count > 1 else 0


def is_a_cell(column: Column) -> bool:
    """Return whether a column's name looks like one more of its cells."""
    if column.kind in ("label", "several labels", "grade") or column.is_flag:
        return column.name.strip() in column.cells
    if column.kind == "text":
        return column.name.rstrip().endswith((*".!。！",)) or _words([column.name]) > LONGEST_LABEL
    if column.kind == "time":
        return any(map(str.isdigit, column.name)) and _is_time(column.name)
    return bool(readings(column.name))


def _is_named(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, name, re.IGNORECASE))


def _kind(name: str, cells: Sequence[str], distinct: int, typed_cells: Sequence[Any]) -> Kind:
    """`cells` are those that are filled, as text."""
    if distinct < 2:
        return "other"
    sample = cells[:: len(cells) // SAMPLED_CELLS + 1]
    if any(isinstance(cell, dict) for cell in typed_cells):
        return "object"
    numeric = any(
        2 * sum(map(_is_amount, form)) > len(sample) for form in _with_and_without_unit(sample)
    )
    if not numeric and _are_times(cells):  # pandas leaves an index of times without a name.
        return "time"
    if re.fullmatch(ID_NAMES, name.strip(), re.IGNORECASE) and not _is_named(name, CLASS_NAMES):
        return "other"
    # `8,20` is a number too, unless the column's name or a cell such as `8,20,25` says otherwise.
    may_list = _is_named(name, CLASS_NAMES) or any(map(THREE_NUMBERS.match, sample))
    if (may_list or not numeric) and _has_several_labels(name, cells, typed_cells):
        items = [item for cell in typed_cells[:SAMPLED_CELLS] for item in labels_in(cell)]
        are_texts = any(isinstance(cell, list) for cell in typed_cells) and (
            _is_named(name, "references?$") or 2 * len(set(items)) > len(items) > 0
        )
        return (
            "several texts" if are_texts and not _is_named(name, CLASS_NAMES) else "several labels"
        )
    if numeric:
        return _kind_of_numbers(name, cells, distinct)
    for kind, endings in FILE_ENDINGS.items():
        if 2 * sum(cell.lower().endswith(endings) for cell in sample) > len(sample):
            return kind
    if _is_named(name, CLASS_NAMES) and not _is_named(name, TEXT_NAMES):
        return "label" if distinct <= 0.75 * len(cells) else "text"
    is_short = _words(sample) < LONGEST_LABEL and not _is_named(name, f"^({TEXT_NAMES})$")
    return "label" if is_short and 3 * distinct <= len(cells) else "text"


def _with_and_without_unit(cells: Sequence[str]) -> Iterator[Sequence[str]]:
    yield cells
    yield without_unit(cells)


def _is_amount(cell: str) -> bool:
    """Return whether a cell is a number, perhaps of a currency or of percent."""
    return cell.isdecimal() or bool(readings(CURRENCY_SIGN.sub("", cell).removesuffix("%")))


def _kind_of_numbers(name: str, cells: Sequence[str], distinct: int) -> Kind:
    # `weekly_sales` has the name of a time too, but times are in order.
    if _is_named(name, TIME_NAMES) and _are_times(cells):
        ranks = [(len(cell), cell) for cell in cells]
        in_order = sorted(ranks) in (ranks, ranks[::-1])
        if in_order or re.fullmatch(TIME_NAMES, name.strip(), re.IGNORECASE):
            return "time"
    if _is_named(name, CLASS_NAMES) and all(map(str.isdecimal, cells)):
        return "grade" if distinct <= 0.75 * len(cells) else "number"
    return "grade" if distinct <= min(MOST_GRADES, len(cells) / 3) else "number"


def _are_times(cells: Sequence[str]) -> bool:
    """Return whether the first cells are times, but for a stray one that reading will name."""
    first = cells[:20]
    faults = (cell for cell in first if not _is_time(cell))
    return next(itertools.islice(faults, len(first) // 10, None), None) is None


def _is_time(cell: str) -> bool:
    """An ambiguous date such as `03/04/2024` is a date too, so its day and month are made equal."""
    try:
        times_of([re.sub(r"^\d\d?([/ -])\d\d?\1", r"1\g<1>1\1", cell)], str)
    except InputError:
        return False
    return True


def _words(cells: Sequence[str]) -> float:
    """Return their mean length in words, of about two characters in a script without spaces."""
    return statistics.fmean((len(cell.split()) + len(split_words(cell))) / 2 for cell in cells)


def _has_several_labels(name: str, cells: Sequence[str], typed_cells: Sequence[Any]) -> bool:
    """Return whether cells list labels, as `["joy", "fear"]` and `joy, fear` do.

    A label with a comma in it, such as `Home, garden`, differs: its parts do not recombine.
    """
    if any(
        isinstance(cell, list) and isinstance(next(iter(cell), 0), list) for cell in typed_cells
    ):
        return False  # Vectors are lists of lists.
    if any(len(labels_in(cell)) > 1 for cell in typed_cells):
        return True
    if _is_named(name, TEXT_NAMES) and not _is_named(name, CLASS_NAMES):
        return False
    separators = r";#|[,;|+/&、，；]" + r"|\s" * _is_named(name, "tags|labels")
    lists = [
        frozenset(
            filter(None, map(str.strip, re.split(separators, re.sub(r"[][{}\"']", "", cell))))
        )
        for cell in cells[:: len(cells) // (10 * SAMPLED_CELLS) + 1]
    ]
    combined = [labels for labels in lists if len(labels) > 1]
    if len(combined) < max(2, len(lists) / 100) or len(set(map(len, lists))) == 1:
        return False
    combinations_of = collections.Counter(itertools.chain(*set(lists)))
    alone = {label for labels in lists if len(labels) == 1 for label in labels}
    parts = list(itertools.chain(*combined))
    recombined = sum(combinations_of[part] > 1 for part in parts) / len(parts)
    also_alone = sum(part in alone for part in parts) / len(parts)
    if _is_named(name, PLURAL_NAMES) and any(re.search("[,;|]", cell) for cell in cells):
        return recombined > 0.25  # Its name says much, and most of its labels may be rare.
    return recombined > 0.75 and also_alone > 0.5 and _words(parts) < LONGEST_LABEL


def _with_long_labels(columns: Sequence[Column]) -> list[Column]:
    """Beside a text, a column with far fewer different cells holds labels, however long."""
    varied = max((column.distinct for column in columns if column.kind == "text"), default=0)
    return [
        column._replace(kind="label")
        if column.kind == "text"
        and 3 * column.distinct <= varied
        and 3 * column.distinct <= sum(map(bool, column.cells))
        and not column.is_named(f"{TARGET_NAMES}|{TEXT_NAMES}|source")
        else column
        for column in columns
    ]
