"""Sentences with a tag for each word: CoNLL-U, and IOB files in their several layouts."""

import collections
import itertools
import logging
import re
import statistics
from collections.abc import Iterable, Sequence

from zoo_io.errors import InputError
from zoo_io.tables.delimited import QUOTED
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import LineFile
from zoo_io.wording import listed

CONLLU = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
ENTITY_TAG = re.compile(r"O|[BI]|[BIESLU]-.+", re.IGNORECASE)
# A tag that tells where in its entity a word stands: B-PER, B_PER, PER-B, or B alone.
POSITIONED_TAG = re.compile(
    r"(?P<prefix>[BIESLUMW])(?:[-_](?P<type_after>.+))?|(?P<type_before>.+)[-_](?P<suffix>[BIES])",
    re.IGNORECASE,
)
IOBES_POSITIONS = {"L": "E", "U": "S", "M": "I", "W": "S"}  # from BILOU, BMES and BMEWO
OUTSIDE = ("O", "o", "0")
INNER_TAGS = re.compile(r"[|+][BIESLU]-.*")  # as in I-ORG|B-LOC
# CoNLL-2003 has a column of phrase chunks, which look like entities.
CHUNK_TAG = re.compile(r"[BIES]-(NP|VP|PP|ADJP|ADVP|SBAR|PRT|NC|VC|PC)", re.IGNORECASE)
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


def standard_tag(tag: str) -> str:
    """Spell an entity tag in IOBES and upper case: `m-Job Title` becomes `I-JOB_TITLE`.

    A bare type such as `PERSON` becomes `I-PERSON`, so that a run of it is one entity. Of nested
    tags such as `I-ORG|B-LOC`, the outer one is kept.
    """
    tag = "_".join(INNER_TAGS.sub("", tag).upper().split())
    if tag in OUTSIDE:
        return "O"
    if not (parts := POSITIONED_TAG.fullmatch(tag)):
        return f"I-{tag}"
    position, entity_type = (
        parts["prefix"] or parts["suffix"],
        parts["type_after"] or parts["type_before"],
    )
    position = IOBES_POSITIONS.get(position, position)
    return f"{position}-{entity_type}" if entity_type else position


def read_tagged(
    path: PathLike, word: Column = None, tag: Column = None, *, encoding: str | None = None
) -> list[tuple[str, str]]:
    """Each sentence as (words between spaces, tags between spaces).

    `word` and `tag` are column numbers from 1, or CoNLL-U's names. By default they are FORM and
    UPOS; in other files the first column after any numbering, and the last column of entity tags,
    or the outer one where entities are nested. Entity tags are spelt by `standard_tag`.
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
    tag_counts = _count_tags(plain, tag_at)
    entities = _marks_entities(tag_counts)
    positioned = any(map(_has_position, tag_counts))
    if entities and any(map(INNER_TAGS.search, tag_counts)):
        log.warning(f"{path}: where a word has several tags, only the first, outer one was read.")

    def is_tag(name: str) -> bool:
        if entities and positioned:
            return name in OUTSIDE or bool(POSITIONED_TAG.fullmatch(name))
        return bool(name)

    def is_word(cells: list[str]) -> bool:
        if numbered:  # Ranges such as 3-4 and empty nodes such as 2.1 are not words.
            return not re.match(r"#|\d+[-.]\d+$", cells[0])
        if cells[0].startswith("#"):
            comment = len(cells) != width or "=" in cells
            if comment or not entities:
                return not comment
            return is_tag(cells[tag_at]) if positioned else cells[tag_at] in {*OUTSIDE, *tag_counts}
        return True

    def tagged(number: int, cells: list[str]) -> tuple[str, str]:
        if len(cells) != width and not (numbered and len(cells) > max(word_at, tag_at)):
            raise InputError(
                f"{path}, line {number}: {len(cells)} columns where other lines have {width}. "
                "Give each word its tag, and put tabs between columns if words have spaces."
            )
        name = cells[tag_at]
        if not is_tag(name):
            example = "O, B-PER or I-PER" if entities else "NOUN"
            raise InputError(
                f"{path}, line {number}: {name!r} is no tag. Write one like {example}."
            )
        is_entity = entities and name != "_"
        return cells[word_at], standard_tag(name) if is_entity else "_".join(name.split())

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

    rows = [(number, cells(line.strip(" \t"))) for number, line in enumerate(lines, 1)]
    return rows if tabs else _rejoin_types(rows)


def _rejoin_types(rows: list[Row]) -> list[Row]:
    """Undo the split of a type such as `B-Job Title`, which Label Studio writes with its space."""
    widths = [len(cells) for _, cells in rows if cells and ENTITY_TAG.fullmatch(cells[-1])]
    if not widths:
        return rows
    tag_at = statistics.mode(widths) - 1

    def rejoined(cells: list[str]) -> list[str]:
        tag, *rest = cells[tag_at:] or [""]
        if not _has_position(tag) or any(cell == "O" or _has_position(cell) for cell in rest):
            return cells
        return [*cells[:tag_at], " ".join([tag, *rest])]

    return [(number, rejoined(cells)) for number, cells in rows]


def _has_position(tag: str) -> bool:
    """Whether a tag has both a position and a type. A letter alone may be a part of speech."""
    return len(tag) > 2 and bool(POSITIONED_TAG.fullmatch(tag))


def _count_tags(rows: Sequence[list[str]], column: int) -> collections.Counter[str]:
    return collections.Counter(cells[column] for cells in rows)


def _marks_entities(tag_counts: collections.Counter[str]) -> bool:
    """Whether a column holds entity tags, with positions (B-PER) or without (PERSON and O)."""
    if any(map(_has_position, tag_counts)):
        tags = [tag for tag in tag_counts if tag in OUTSIDE or _has_position(tag)]
    else:
        # Some sets of parts of speech have a tag O too, but for far fewer of the words.
        if tag_counts["O"] + tag_counts["o"] > tag_counts.total() / 5:
            return True
        tags = list(filter(ENTITY_TAG.fullmatch, tag_counts))
    return sum(tag_counts[tag] for tag in tags) > 0.7 * tag_counts.total()


def _mostly(pattern: re.Pattern[str], rows: Sequence[list[str]], column: int) -> bool:
    """A few faulty lines must get their error, and not change how the file is read."""
    return sum(bool(pattern.fullmatch(cells[column])) for cells in rows) > 0.7 * len(rows)


def _tag_column(path: PathLike, rows: Sequence[list[str]], numbered: bool) -> int:
    width = len(rows[0])
    if numbered and width == len(CONLLU):
        return CONLLU.index("upos")
    others = range(numbered + 1, width)
    candidates = [column for column in others if _marks_entities(_count_tags(rows, column))]
    if not candidates and len(others) > 1:
        raise InputError(
            f"{path} has {width} columns, and any could hold the tags. Give its number in the "
            f"recipe's `data.columns` or --column, as in label: {width}."
        )
    return _outer_column(path, rows, candidates) if candidates else others[-1]


def _outer_column(path: PathLike, rows: Sequence[list[str]], columns: Sequence[int]) -> int:
    """Choose the last column of entity tags, unless its entities lie within another's."""
    covered = {
        column: {number for number, cells in enumerate(rows) if cells[column] not in OUTSIDE}
        for column in columns
    }

    def holds_chunks(column: int) -> bool:
        chunked = [rows[number] for number in covered[column]]
        return _mostly(CHUNK_TAG, chunked, column)

    *earlier, last = columns
    earlier = [column for column in earlier if not holds_chunks(column)]
    outer = last
    for column in reversed(earlier):
        surrounds = len(covered[outer] & covered[column]) >= 0.9 * len(covered[outer])
        if surrounds and len(covered[column]) > len(covered[outer]):
            outer = column
    if left := [column + 1 for column in (*earlier, last) if column != outer]:
        log.warning(
            f"{path}: read the entity tags of column {outer + 1}, and left out "
            f"{listed('column', left)}. To read another, give its number as `columns.label`."
        )
    return outer


def _place(path: PathLike, column: str | int, width: int) -> int:
    name = str(column).lower()
    number = CONLLU.index(name) + 1 if name in CONLLU else int(name) if name.isdecimal() else 0
    if not 1 <= number <= width:
        raise InputError(
            f"{path} has no column '{column}'. Give a number from 1 to {width}, or for CoNLL-U one "
            f"of: {', '.join(CONLLU)}."
        )
    return number - 1
