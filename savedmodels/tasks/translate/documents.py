"""Filling in the empty targets of a PO, XLIFF or TMX file with an export's translations."""

import itertools
import logging
import re
from collections.abc import Iterable, Mapping, Sequence

from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.translate.reading import trained_languages
from zoo_io.documents.parts import Code, Gap, TextOrCode, plain_text
from zoo_io.documents.translations import open_document
from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike
from zoo_io.text.placeholders import USUAL
from zoo_io.wording import listed

PLACEHOLDER = "|".join(USUAL)
PARAGRAPH_BREAK = re.compile(r"(\n[ \t\r]*\n)")

Paragraph = tuple[TextOrCode, ...]

log = logging.getLogger(__name__)


def predict_document(
    model: Exported,
    path: PathLike,
    languages: Sequence[str] = (),
    encoding: str | None = None,
    decoding: Decoding | None = None,
) -> bytes:
    """Return the file with its empty targets translated and marked for review.

    `languages` are the source and the target; by default they are those of the model's recipe.
    """
    if model.sources or model.description.get("record"):
        raise InputError(f"{path} is a file of translations, and this model translates no text.")
    if decoding and decoding.n_best:
        raise InputError(f"{path} has room for one translation of a text. Leave out --n-best.")
    languages = languages or trained_languages(model.description)
    if languages and len(languages) != 2:
        raise InputError("name two languages, the source and then the target: --languages en,de.")
    document = open_document(path, encoding)
    if not any(document.units()):
        raise InputError(f"{path} holds no texts to translate.")
    template = document.template(languages)
    if gaps := [piece for piece in template if isinstance(piece, Gap)]:
        translations = _translate_gaps(model, gaps, str(path), decoding)
        log.info(f"{path}: empty targets filled in and marked for review: {len(gaps):,}")
    else:
        translations = {}
        log.warning(f"{path} has no empty targets, so it is written as it came.")
    pieces = (p.write(translations[p]) if isinstance(p, Gap) else p for p in template)
    return document.encode("".join(pieces))


def _translate_gaps(
    model: Exported, gaps: Sequence[Gap], name: str, decoding: Decoding | None
) -> dict[Gap, list[TextOrCode]]:
    """Translate each paragraph whole. If that spoils its codes, translate the text between them."""

    def translate(texts: Iterable[str]) -> dict[str, str]:
        if not (distinct := list(dict.fromkeys(filter(None, texts)))):
            return {}
        answers = decoding.answers(model, distinct) if decoding else model.texts("text", distinct)
        return dict(zip(distinct, answers, strict=True))

    paragraphs = {gap: _paragraphs(gap.source) for gap in gaps}
    lines = {paragraph: gap.line for gap in reversed(gaps) for paragraph in paragraphs[gap]}
    in_order = sorted(lines, key=lines.__getitem__)
    sources = [_model_input(paragraph) for paragraph in in_order]
    model.warn_of_cuts([sources], name, [lines[paragraph] for paragraph in in_order])
    answers = translate(sources)

    translated: dict[Paragraph, Sequence[TextOrCode]] = {}
    for paragraph, source in zip(in_order, sources, strict=True):
        if not source:
            translated[paragraph] = paragraph
        elif restored := restore_codes(answers[source].strip(), paragraph):
            translated[paragraph] = _spaced_like(paragraph, restored)
    if spoilt := [paragraph for paragraph in in_order if paragraph not in translated]:
        answers = translate(_model_input([part]) for paragraph in spoilt for part in paragraph)
        for paragraph in spoilt:
            translated[paragraph] = [_translate_part(part, answers) for part in paragraph]
        log.warning(
            f"{name}, {listed('line', sorted({lines[paragraph] for paragraph in spoilt}))}: the "
            "model did not keep the tags or placeholders, so the text between them was translated "
            "piece by piece. Check the word order."
        )
    return {gap: [part for key in paragraphs[gap] for part in translated[key]] for gap in gaps}


def _paragraphs(source: Sequence[TextOrCode]) -> list[Paragraph]:
    """Split at blank lines, which stay as paragraphs of their own, and make placeholders codes."""
    paragraphs: list[list[TextOrCode]] = [[]]
    for is_text, run in itertools.groupby(source, lambda part: isinstance(part, str)):
        if not is_text:
            paragraphs[-1] += run
            continue
        for index, text in enumerate(PARAGRAPH_BREAK.split(plain_text(run))):
            if index:
                paragraphs.append([])
            pieces = enumerate(re.split(f"({PLACEHOLDER})", text))
            paragraphs[-1] += [Code(piece) if at % 2 else piece for at, piece in pieces if piece]
    return [tuple(paragraph) for paragraph in paragraphs if paragraph]


def _model_input(parts: Sequence[TextOrCode]) -> str:
    """Return the text as training reads it, or nothing if it has no word to translate."""
    has_words = any(isinstance(part, str) and any(map(str.isalpha, part)) for part in parts)
    return " ".join(plain_text(parts).split()) if has_words else ""


def restore_codes(translation: str, source: Sequence[TextOrCode]) -> list[TextOrCode] | None:
    """Put the source's codes where a translation spells them.

    Return None if a code is missing, repeated or invented, or if a pair's codes are out of order.
    """
    codes = [part for part in source if isinstance(part, Code)]
    spellings = [" ".join(code.text.split()) for code in codes]
    if not all(spellings):  # A model cannot place a code that reads as white space.
        return None
    known = map(re.escape, sorted(set(spellings), key=len, reverse=True))
    pieces = re.split(f"({'|'.join([*known, PLACEHOLDER])})", translation)
    texts, found = pieces[::2], pieces[1::2]
    if sorted(found) != sorted(spellings) or not "".join(texts).strip():
        return None
    placed = codes if found == spellings else _reorder(codes, found)
    if placed is None:
        return None
    return [part for pair in itertools.zip_longest(texts, placed) for part in pair if part]


def _reorder(codes: Sequence[Code], spellings: Sequence[str]) -> list[Code] | None:
    """Return the codes in the order of `spellings`, if their pairs are then well nested."""
    unused, placed = list(codes), []
    open_pairs: list[object] = []
    for spelling in spellings:
        for code in unused:
            can_stand = code.side != "end" or open_pairs[-1:] == [code.pair]
            if can_stand and " ".join(code.text.split()) == spelling:
                break
        else:
            return None
        unused.remove(code)
        placed.append(code)
        if code.side == "start":
            open_pairs.append(code.pair)
        elif code.side == "end":
            open_pairs.pop()
    return None if open_pairs else placed


def _translate_part(part: TextOrCode, answers: Mapping[str, str]) -> TextOrCode:
    """Translate the text between two codes. It stays as it is if the model has no words for it."""
    answer = re.sub(PLACEHOLDER, "", answers.get(_model_input([part]), "")).strip()
    return plain_text(_spaced_like([part], [answer])) if answer else part


def _spaced_like(
    source: Sequence[TextOrCode], translation: Sequence[TextOrCode]
) -> list[TextOrCode]:
    """Give a translation the source's outer white space. gettext insists on its line breaks."""
    first, last = (part if isinstance(part, str) else "" for part in (source[0], source[-1]))
    return [first.removesuffix(first.lstrip()), *translation, last.removeprefix(last.rstrip())]
