"""A translator's examples, from a table or from a file of translations."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from savedmodels.runtime.evaluation_files import EvaluationFiles
from zoo_io.columns import Columns
from zoo_io.documents.translations import TRANSLATIONS
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example
from zoo_io.tables.labelled import labels_in, read_columns
from zoo_io.tables.records import read_records
from zoo_io.tables.references import (
    ExampleWithReferences,
    further_references,
    lacking_references,
    listed_targets,
)
from zoo_io.tables.sources import read_sources, rows_of
from zoo_io.tables.table import TABLES, FileSettings, read_table, suffix
from zoo_io.text.lines import PathLike
from zoo_io.text.placeholders import pattern_of
from zoo_io.wording import listed

log = logging.getLogger(__name__)


def source_columns(columns: Columns) -> list[list[str]]:
    """Return, for each source that a translator reads, the columns that make it."""
    if columns.sources:
        return [[name] for name in columns.sources]
    return [columns.record or columns.source or ["source"]]


def read_table_pairs(path: PathLike, columns: Columns, settings: FileSettings) -> list[Example]:
    """Return a table's examples, each with those of the `references` that the table has.

    In a table without the target's column, the first reference is the target.
    """
    target = columns.target or ["target"]
    if not columns.references:
        examples = _read_pairs(path, columns, target, settings)
        if not any(example[-1].startswith('["') for example in examples):  # No cell is a list.
            return examples
    inputs = list(itertools.chain(*source_columns(columns)))
    table = read_table(path, inputs, sheet=settings.sheet, encoding=settings.encoding)
    present = [name for name in columns.references if table.places(name)]
    if present and not all(map(table.places, target)):
        target = present[:1]
    examples = _read_pairs(path, columns, target, settings)
    from_lists = listed_targets(table, target[0], target[0] in present) if len(target) == 1 else {}

    needed: list[Sequence[Any]] = [table.text(target)]  # for a row to have become an example
    if columns.sources and len(examples) < sum(map(bool, needed[0])):
        needed.append(rows_of(table, columns.sources))
    elif not (columns.sources or columns.record):
        needed.append(table.text(inputs))
    rows = [row for row, cells in enumerate(zip(*needed, strict=True)) if all(cells)]
    references = {name: list(map(labels_in, table.cells(name))) for name in present}
    return [
        ExampleWithReferences.of(
            (*example[:-1], from_lists.get(row, example[-1])),
            {name: references[name][row] for name in present},
        )
        for example, row in zip(examples, rows, strict=True)
    ]


def _read_pairs(
    path: PathLike, columns: Columns, target: Sequence[str], settings: FileSettings
) -> list[Example]:
    """Return each row's source, record or sources, and the text of the columns `target`."""
    sheet, encoding, _ = settings
    if columns.sources:
        return read_sources(path, columns.sources, target, sheet=sheet, encoding=encoding)
    if columns.record:
        return read_records(path, columns.record, target, sheet, encoding, columns.decimal_marks)
    return read_columns(path, [columns.source or ["source"], target], sheet, encoding)


def check_evaluation_files(files: EvaluationFiles) -> None:
    """Refuse files and exports that cannot be scored together."""
    inputs = {(*(export.get("record") or ()), "sources" in export) for export in files.descriptions}
    if len(inputs) > 1:
        raise InputError("these models do not read the same columns. Score them apart.")
    if files.given_columns.get("references") and not _is_table(files):
        raise InputError("the columns `references` are for a table of translations.")
    if files.references and (files.columns.text_pair or files.columns.sources):
        raise InputError(f"all that is scored must be in {files.test}. Leave out --reference.")
    if not files.references and suffix(files.test) not in (*TABLES, *TRANSLATIONS):
        raise InputError(f"{files.test} has no translations. Give them with --reference FILE.")


def more_references(files: EvaluationFiles, examples: Sequence[Example]) -> list[list[str]]:
    """Return the references after the first, from further files or from further columns."""
    if not _is_table(files):
        return [[line for _, line in files.pairs(path, True)] for path in files.references[1:]]
    names = files.columns.references
    if lacking := [repr(name) for name in lacking_references(examples, names)]:
        if "references" in files.given_columns:
            raise InputError(f"{files.test} has no {listed('column', lacking)}. Check the name.")
        # A new test set need not have all the references that an export's recipe named.
        log.warning(f"{files.test} is scored without the reference {listed('column', lacking)}.")
    return further_references(examples, names)


def trained_languages(description: Mapping[str, Any]) -> Sequence[str]:
    """Return the source and target language of an export's recipe, if it names them."""
    data = (description.get("recipe") or {}).get("data")
    return (data.get("languages") if isinstance(data, Mapping) else ()) or ()


def protected_pattern(descriptions: Sequence[Mapping[str, Any]]) -> str | None:
    """Return the pattern of placeholders of the first export whose recipe protects any."""
    tokenizers = ((export.get("recipe") or {}).get("tokenizer", {}) for export in descriptions)
    patterns = (pattern_of(tokenizer.get("protect", False)) for tokenizer in tokenizers)
    return next(filter(None, patterns), None)


def _is_table(files: EvaluationFiles) -> bool:
    return not files.references and suffix(files.test) in TABLES
