"""Questions, their contexts, and the answers that stand in those."""

import ast
import contextlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from zoo_io.errors import InputError, at_key
from zoo_io.tables.cells import as_text, has_value
from zoo_io.tables.table import read_table
from zoo_io.text.lines import PathLike

SPELT_OUT = re.compile(r"""\{\s*["'](text|answer_start)["']|\[["']""")


class Answers(NamedTuple):
    """The right answers to one question, as SQuAD names them. Without any it is unanswerable."""

    text: Sequence[str]
    answer_start: Sequence[int]

    def as_json(self) -> str:
        return json.dumps(self._asdict(), ensure_ascii=False)

    @classmethod
    def from_json(cls, line: str) -> "Answers":
        return cls(**json.loads(line))


def located(answer: Any, context: str) -> Answers:
    """Find an answer in its context: a text, a list of texts, or SQuAD's `answers`.

    It is the occurrence nearest to a given start, or else the first that is not within a word.
    Letter case and spacing count only if some occurrence agrees in them.
    """
    if isinstance(answer, str) and SPELT_OUT.match(answer):
        with contextlib.suppress(ValueError, SyntaxError):  # JSON, or as pandas writes Python's
            answer = json.loads(answer) if '"' in answer[:3] else ast.literal_eval(answer)
    answer = answer._asdict() if isinstance(answer, Answers) else answer
    starts = _as_list(answer.get("answer_start")) if isinstance(answer, Mapping) else []
    texts = _as_list(answer.get("text") if isinstance(answer, Mapping) else answer)
    if texts and all(isinstance(one, Mapping) for one in texts):
        texts, starts = ([one.get(key) for one in texts] for key in Answers._fields)
    given = zip(texts, [*starts, *[None] * len(texts)], strict=False)
    spans = [_find(as_text(text), start, context) for text, start in given if has_value(text)]
    return Answers([context[start:end] for start, end in spans], [start for start, _ in spans])


def _as_list(cell: Any) -> list[Any]:
    return [cell] if isinstance(cell, str) or not hasattr(cell, "__len__") else list(cell)


def _find(text: str, start: Any, context: str) -> tuple[int, int]:
    hint = as_text(start).strip().removesuffix(".0")
    loosely = r"\s+".join(map(re.escape, text.split()))
    exactly = re.escape(text.strip())
    whole = [rf"(?<!\w){pattern}(?!\w)" for pattern in (exactly, f"(?i:{loosely})")]
    patterns = [exactly, whole[1]] if hint.isdecimal() else [*whole, exactly]
    for pattern in patterns:
        if spans := [match.span(1) for match in re.finditer(f"(?=({pattern}))", context)]:
            near = int(hint) if hint.isdecimal() else 0
            return min(spans, key=lambda span: abs(span[0] - near))
    raise InputError(
        f"the answer {text[:80]!r} is not in its context. Copy it from there, or leave it empty if "
        "the context has none. Write several as a JSON list."
    )


def read_questions(
    path: PathLike,
    question: Sequence[str] = ("question",),
    context: Sequence[str] = ("context",),
    answer: str | None = None,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> list[tuple[str, str, Answers]]:
    """Read SQuAD's JSON or a table. Rows without a question or a context are left out."""
    names = [[name] if isinstance(name, str) else list(name) for name in (question, context)]
    wanted = [*names[0], *names[1], *filter(None, [answer])]
    table = read_table(path, wanted, sheet=sheet, encoding=encoding)
    column = answer or next((name for name in ("answer", "answers") if table.places(name)), None)
    if column is None:
        raise InputError(f"{path} has no column 'answer'. Name the right one in `data.columns`.")
    answers = table.cells(column)
    if table.places("answer_start"):
        answers = [
            cell if isinstance(cell, list | dict) else {"text": cell, "answer_start": start}
            for cell, start in zip(answers, table.cells("answer_start"), strict=True)
        ]
    examples, texts = [], map(table.text, names)
    for (number, _), asked, passage, cell in zip(table.rows, *texts, answers, strict=True):
        if asked and passage:
            with at_key(f"{path}, row {number}"):
                examples.append((asked, passage, located(cell, passage)))
    if not examples:
        raise InputError(f"{path} has no row with both a question and a context.")
    return examples
