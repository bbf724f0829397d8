"""Sentences with a tag for each word: CoNLL-U, and IOB files in their several layouts."""

import collections
import itertools
import logging
import re
from collections.abc import Iterable, Sequence

from zoo.data.lines import PathLike
from zoo.data.parallel import LineFile
from zoo.data.tables import QUOTED
from zoo.errors import InputError

CONLLU = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
ENTITY_TAG = re.compile(r"O|[BI]|[BIESLU]-.+", re.IGNORECASE)
SPACES = re.compile(r"[ \t-\r]+")  # those at which the graph splits words

Column = str | int | None
Row = tuple[int, list[str]]  # a line's number and cells; none between sentences

log = logging.getLogger(__name__)


def split_words(line: str) -> list[str]:
    return [word for word in SPACES.split(line) if word]


def as_line(sentence: str | Sequence[str]) -> str:
    """Words between spaces. A space within a word, as in `10 000`, becomes a no-break space."""
    if isinstance(sentence, str):
        return sentence
    return " ".join(SPACES.sub("\u00a0", word) or "\u00a0" for word in sentence)


def are_entities(tags: Iterable[str]) -> bool:
    """Whether these tags mark spans, as B-PER I-PER O does."""
    return all(map(ENTITY_TAG.fullmatch, set(tags)))


def read_tagged(
    path: PathLike, word: Column = None, tag: Column = None, *, encoding: str | None = None
) -> list[tuple[str, str]]:
    """Each sentence as (words between spaces, tags between spaces).

    `word` and `tag` are column numbers from 1, or CoNLL-U's names. By default they are FORM and
    UPOS; in other files the first column after any numbering, and the last of entity tags.
    """
    rows = _rows(LineFile.rows(path, encoding))
    plain = [cells for _, cells in rows if cells and not cells[0].startswith("#")]
    width = collections.Counter(map(len, plain)).most_common(1)[0][0] if plain else 0
    if width < 2:
        raise InputError(
            f"{path} has no tagged words. Put a word and its tag on each line, with a tab or a "
            "space between them and a blank line after each sentence."
        )
    plain = [cells for cells in plain if len(cells) == width]
    numbered = width > 2 and _mostly(re.compile(r"\d+([-.]\d+)?"), plain, 0)
    word_at = int(numbered) if word is None else _place(path, word, width)
    tag_at = _tag_column(path, plain, numbered) if tag is None else _place(path, tag, width)
    entities = _mostly(ENTITY_TAG, plain, tag_at)

    def is_word(cells: list[str]) -> bool:
        if numbered:  # Ranges such as 3-4 and empty nodes such as 2.1 are not words.
            return not re.match(r"#|\d+[-.]\d+$", cells[0])
        if cells[0].startswith("#"):
            comment = len(cells) != width or "=" in cells
            return not comment and (not entities or bool(ENTITY_TAG.fullmatch(cells[tag_at])))
        return True

    def tagged(number: int, cells: list[str]) -> tuple[str, str]:
        if len(cells) != width and not (numbered and len(cells) > max(word_at, tag_at)):
            raise InputError(
                f"{path}, line {number}: {len(cells)} columns where other lines have {width}. "
                "Give each word its tag, and put tabs between columns if words have spaces."
            )
        name = cells[tag_at]
        if not name or (entities and not ENTITY_TAG.fullmatch(name)):
            example = "O, B-PER or I-PER" if entities else "NOUN"
            raise InputError(
                f"{path}, line {number}: {name!r} is no tag. Write one like {example}."
            )
        if entities:  # BILOU's last and unit are IOBES's end and single.
            name = name[0].upper().replace("L", "E").replace("U", "S") + name[1:].upper()
        return cells[word_at], "_".join(name.split())

    groups = (group for filled, group in itertools.groupby(rows, lambda r: bool(r[1])) if filled)
    sentences = [[tagged(*row) for row in group if is_word(row[1])] for group in groups]
    sentences = [one for one in sentences if one]
    whole = [one for one in sentences if any(name != "_" for _, name in one)]
    if not whole:
        raise InputError(f"{path}: column {tag_at + 1} has no tags. Name one in `columns.label`.")
    if len(whole) < len(sentences):
        log.warning(f"{path}: left out {len(sentences) - len(whole)} sentences that have no tags.")
    return [(as_line([w for w, _ in one]), " ".join(t for _, t in one)) for one in whole]


def _rows(lines: Sequence[str]) -> list[Row]:
    with_text = [line.strip(" \t") for line in lines if line.strip(" \t") and line[0] != "#"]
    tabs = sum("\t" in line for line in with_text) > len(with_text) / 2

    def cell(text: str) -> str:
        """A spreadsheet quotes a cell that has a quote or a comma."""
        quoted = tabs and QUOTED.fullmatch(text) and re.search('[",]', text[1:-1])
        return text[1:-1].replace('""', '"') if quoted else text.strip(" ")

    def cells(line: str) -> list[str]:
        if not line or line.startswith("-DOCSTART-"):
            return []
        return [cell(one) for one in (line.split("\t") if tabs else split_words(line))]

    return [(number, cells(line.strip(" \t"))) for number, line in enumerate(lines, 1)]


def _mostly(pattern: re.Pattern[str], rows: Sequence[list[str]], column: int) -> bool:
    """A few faulty lines must get their error, and not change how the file is read."""
    return sum(bool(pattern.fullmatch(cells[column])) for cells in rows) > 0.7 * len(rows)


def _tag_column(path: PathLike, rows: Sequence[list[str]], numbered: bool) -> int:
    width = len(rows[0])
    if numbered and width == len(CONLLU):
        return CONLLU.index("upos")
    others = range(numbered + 1, width)
    candidates = [column for column in others if _mostly(ENTITY_TAG, rows, column)]
    if not candidates and len(others) > 1:
        raise InputError(
            f"{path} has {width} columns, and any could hold the tags. Give its number in the "
            f"recipe's `data.columns` or --column, as in label: {width}."
        )
    return (candidates or others)[-1]


def _place(path: PathLike, column: str | int, width: int) -> int:
    name = str(column).lower()
    number = CONLLU.index(name) + 1 if name in CONLLU else int(name) if name.isdecimal() else 0
    if not 1 <= number <= width:
        raise InputError(
            f"{path} has no column '{column}'. Give a number from 1 to {width}, or for CoNLL-U one "
            f"of: {', '.join(CONLLU)}."
        )
    return number - 1
