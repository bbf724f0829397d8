"""Texts with entities as character spans, as doccano and Label Studio write them."""

import bisect
import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from zoo_io.annotations.tagged import standard_tag
from zoo_io.errors import InputError, at_key
from zoo_io.tables.cells import as_text, has_value, name_key
from zoo_io.tables.table import read_table
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import LineFile
from zoo_io.text.raw_words import word_spans
from zoo_io.wording import listed

SPAN_FILES = (".jsonl", ".ndjson", ".json")
SPAN_KEYS = ("entities", "spans", "annotations", "label", "labels", "ner")
A_SPAN = re.compile(r'"(?:end|end_offset)"\s*:\s*\d+[^]]*"labels?"|\[\s*\[\s*\d+,\s*\d+,\s*"')
SAMPLED_LINES = 300

log = logging.getLogger(__name__)


class Span(NamedTuple):
    start: int
    end: int
    type: str
    text: str | None = None  # what it covers, if the file says so


def seems_to_hold_spans(path: PathLike, encoding: str | None) -> bool:
    lines = itertools.islice(LineFile.check(path, encoding), SAMPLED_LINES)
    return bool(A_SPAN.search("".join(lines)[:1_000_000]))


def read_spans(
    path: PathLike, text: str | None = None, spans: Any = None, *, encoding: str | None = None
) -> list[tuple[str, str]]:
    """Return each text as (words between spaces, tags between spaces).

    A span that begins or ends within a word covers all of that word.
    """
    table = read_table(path, [str(name) for name in (spans,) if name], encoding=encoding)
    keys = [name_key(name) for name in ([spans] if spans else SPAN_KEYS) if table.places(str(name))]
    if not keys:
        raise InputError(f"{path} has no list of spans. Name its key in `columns.label`.")
    examples, widened, left_out = [], [], []
    for number, cells in table.rows:
        record = dict(zip(map(name_key, table.header), cells, strict=True))
        marked = next(filter(None, map(record.get, keys)), None)
        if is_task := isinstance(record.get("data"), dict):  # of Label Studio's full export
            record |= {name_key(name): cell for name, cell in record["data"].items()}
        with at_key(f"{path}, row {number}"):
            if name_key(text or "text") not in record:
                raise InputError(f"it has no '{text or 'text'}'. Name the key in `columns.text`.")
            content = as_text(record[name_key(text or "text")])
            words, found = (
                word_spans(content),
                None if is_task and not marked else _spans_in(marked),
            )
            if not words or found is None:
                left_out.append(number)
            else:
                tags, is_exact = _tags(content, words, found)
                examples.append((" ".join(content[a:b] for a, b in words), " ".join(tags)))
                widened += [] if is_exact else [number]
    if left_out:
        log.warning(f"{path}, {listed('row', left_out)}: left out, without a text or annotation.")
    if widened:
        log.warning(f"{path}, {listed('row', widened)}: a span was widened to whole words.")
    if not examples:
        raise InputError(f"{path} has no annotated texts.")
    return examples


def _spans_in(marked: Any) -> list[Span] | None:
    """Return None if every annotator skipped the text. Otherwise the first one counts."""
    try:
        if marked and isinstance(marked[0], dict) and "result" in marked[0]:
            done = [one["result"] for one in marked if not one.get("was_cancelled")]
            if not done:
                return None
            marked = [one["value"] for one in done[0] if "start" in one.get("value", ())]
        return sorted(set(_parsed(marked or ())), key=lambda span: span[:3])
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, AttributeError):
        raise InputError(
            'its spans are not a list such as [[0, 4, "PER"]]. Write them so, or as doccano or '
            "Label Studio does."
        ) from None


def _parsed(marked: Sequence[Any]) -> Iterator[Span]:
    for span in marked:
        if isinstance(span, dict):
            start, end = (span[key if key in span else f"{key}_offset"] for key in ("start", "end"))
            for label in span.get("labels") or [span["label"]]:
                yield Span(int(start), int(end), _type(label), span.get("text"))
        else:
            start, end, label = span
            yield Span(int(start), int(end), _type(label))


def _type(label: Any) -> str:
    if not has_value(label):
        raise InputError("a span has no type. Give it one, such as PER.")
    return as_text(label)


def _tags(
    text: str, words: Sequence[tuple[int, int]], spans: Sequence[Span]
) -> tuple[list[str], bool]:
    """Return each word's tag, and whether every span kept to the edges of words."""
    tags, is_exact, (starts, ends) = ["O"] * len(words), True, zip(*words, strict=True)
    for start, end, kind, covered in spans:
        first, after = bisect.bisect_right(ends, start), bisect.bisect_left(starts, end)
        if not 0 <= start < end <= len(text) or first >= after:
            raise InputError(
                f"the span from {start} to {end} is not on its words, which end at {ends[-1]}. "
                "Correct it."
            )
        if covered is not None and covered.replace("\\n", " ").split() != text[start:end].split():
            raise InputError(
                f"the span from {start} to {end} covers {text[start:end]!r}, and not {covered!r}. "
                "Count Unicode characters, from 0."
            )
        if set(tags[first:after]) != {"O"}:
            raise InputError(
                f"the span {text[start:end]!r} has two types, or overlaps or shares a word with "
                "another. A word has one tag, so remove one of them."
            )
        tags[first:after] = (standard_tag(f"{'BI'[n > 0]}-{kind}") for n in range(after - first))
        is_exact &= starts[first] >= start and ends[after - 1] <= end
    return tags, is_exact
