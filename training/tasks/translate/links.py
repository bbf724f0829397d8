"""The word alignments that a recipe gives beside its parallel text."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from savedmodels.systems import TestSet
from savedmodels.tasks.base import TaskScoring
from training.data.parts import read_files
from training.recipe.schema import Data, Files
from zoo_io.annotations.links import links_of
from zoo_io.tables.cells import Example


def read_links(data: Data, entries: Sequence[Files], task: TaskScoring[Any]) -> dict[Example, str]:
    """Return the line of links of each sentence pair, for those entries that have any."""
    links: dict[Example, str] = {}
    for files in entries:
        if files.links:
            pairs: Any = list(read_files(data, files, task, keep_blank=True))
            lines = links_of(pairs, files.links, data.settings(files).encoding)
            links.update(zip(pairs, lines, strict=True))
    return links


def with_links(test: TestSet, links: Mapping[Example, str]) -> TestSet:
    """Give a test set its word alignments, if all its pairs have some."""
    pairs = list(zip(test.sources, test.references, strict=True))
    if not all(pair in links for pair in pairs):
        return test
    return dataclasses.replace(test, links=[links[pair] for pair in pairs])
