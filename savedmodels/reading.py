"""The test set of an evaluation, read as its exports need it."""

import dataclasses
import itertools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels.runtime.exported import columns_to_read
from savedmodels.systems import TestSet
from savedmodels.tasks.forecast.running import windows_for
from savedmodels.tasks.generate_images.judge import Judge
from savedmodels.tasks.generate_images.references import (
    FEWEST,
    References,
    check_count,
    in_hash_order,
)
from zoo_io.annotations.links import links_of
from zoo_io.columns import Columns
from zoo_io.documents.translations import TRANSLATIONS
from zoo_io.errors import InputError
from zoo_io.images import read_images, resized
from zoo_io.tables.labelled import Example, apart_by_case, respelt
from zoo_io.tables.references import further_references, lacking_references
from zoo_io.tables.table import TABLES, suffix
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import read_parallel
from zoo_io.text.placeholders import pattern_of
from zoo_io.wording import listed

Described = Sequence[Mapping[str, Any]]  # each export's `zoo.json`

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TestFiles:
    test: PathLike
    references: Sequence[PathLike]
    links: PathLike | None
    sheet: str | int | None
    encoding: str | None
    languages: Sequence[str]

    def read(
        self, task: str, described: Described, given: Mapping[str, Any]
    ) -> tuple[TestSet, Sequence[Example]]:
        """Return the test set and its raw examples. `given` columns overrule the first export's."""
        first = described[0] if described else {}
        columns = columns_to_read(first, given)
        kinds = {name: kind for one in described for name, kind in one.get("sources", {}).items()}
        columns = columns.model_copy(update={"sources": kinds or columns.sources})
        self._check(task, columns, given)
        tested: TestSet
        if task == "forecast":
            series = columns.read_series(self.test, self.sheet, self.encoding)
            tested = windows_for(self.test, series, described)
        elif task == "generate-images":
            tested = _references(Path(self.test), described)
        else:
            examples = self._examples(task, columns, (first.get("recipe") or {}).get("data"))
            if task == "classify":
                where = self.references[0] if self.references else self.test
                apart = (apart_by_case(export.get("labels", ())) for export in described)
                examples = respelt(examples, list(itertools.chain(*apart)), where)
            tested = TestSet.for_task(task, Path(self.test).name, examples, columns.sources)
            if task == "translate":
                more = self._more_references(examples, columns.references, "references" in given)
                tested = self._for_translators(tested, more, described)
            return tested, examples
        return tested, tested.examples()

    @property
    def _is_table(self) -> bool:
        return not self.references and suffix(self.test) in TABLES

    def _check(self, task: str, columns: Columns, given: Mapping[str, Any]) -> None:
        if given.get("references") and not (task == "translate" and self._is_table):
            raise InputError("the columns `references` are for a table of translations.")
        of_lines = task in ("translate", "classify") and not (columns.text_pair or columns.sources)
        if self.references and not of_lines:
            raise InputError(f"all that is scored must be in {self.test}. Leave out --reference.")
        if task != "translate":
            if len(self.references) > 1:
                raise InputError(
                    f"only translations have several references, not {task}. Give one."
                )
            if self.links is not None:
                raise InputError(f"word links are for translators, not {task}. Leave out --links.")
        elif not self.references and suffix(self.test) not in (*TABLES, *TRANSLATIONS):
            raise InputError(f"{self.test} has no translations. Give them with --reference FILE.")

    def _examples(self, task: str, columns: Columns, data: Any) -> Sequence[Example]:
        if not self.references:
            trained = data.get("languages", ()) if isinstance(data, Mapping) else ()
            languages = self.languages or trained
            return list(columns.read(task, self.test, self.sheet, self.encoding, languages))
        return self._pairs(self.references[0], keep_blank=task == "translate")

    def _more_references(
        self, examples: Sequence[Example], names: Sequence[str], were_given: bool
    ) -> list[list[str]]:
        """Return the references after the first, from further files or the columns `names`."""
        if not self._is_table:
            return [[line for _, line in self._pairs(path)] for path in self.references[1:]]
        if lacking := [repr(name) for name in lacking_references(examples, names)]:
            if were_given:
                raise InputError(f"{self.test} has no {listed('column', lacking)}. Check the name.")
            # A new test set need not have all the references that an export's recipe named.
            log.warning(f"{self.test} is scored without the reference {listed('column', lacking)}.")
        return further_references(examples, names)

    def _pairs(self, reference: PathLike, keep_blank: bool = True) -> list[Example]:
        return list(
            read_parallel(self.test, reference, encoding=self.encoding, keep_blank=keep_blank)
        )

    def _for_translators(
        self, tested: TestSet, more: Sequence[Sequence[str]], described: Described
    ) -> TestSet:
        pairs = zip(tested.sources, tested.references, strict=True)
        links = None if self.links is None else links_of(pairs, self.links, self.encoding)
        return dataclasses.replace(
            tested, more_references=more, links=links, placeholder=_placeholder(described)
        )


def _placeholder(described: Described) -> str | None:
    """The pattern of the first recipe that protects any."""
    tokenizers = ((one.get("recipe") or {}).get("tokenizer", {}) for one in described)
    return next(filter(None, (pattern_of(one.get("protect", False)) for one in tokenizers)), None)


def _references(folder: Path, described: Described) -> References:
    """Half of the images train the judge, and the others are the references."""
    shapes = {tuple(one["limits"]["shape"]) for one in described}
    if len(shapes) != 1:
        raise InputError("give one export or more whose images have the same shape.")
    ((size, _, channels),) = shapes
    images = in_hash_order(resized(read_images(folder, size), size, channels))
    check_count(images, 2 * FEWEST, folder)
    real, others = (images.picked(slice(start, None, 2)) for start in (0, 1))
    return References.judged(folder.resolve().name, real, Judge(others), others)
