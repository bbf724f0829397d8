"""Word alignments in Pharaoh format: `2-1` links source word 2 to target word 1, from 0."""

import itertools
import re
from collections.abc import Iterable

from zoo_io.annotations.tagged import split_words
from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import LineFile, Pair, read_parallel

LINK = re.compile(r"([0-9]{1,9})([-pP?])([0-9]{1,9})")  # `p` and `?` mark a merely possible one.

Links = set[tuple[int, int]]


def parse_links(line: str) -> tuple[Links, Links]:
    """The sure links, and the possible ones, which include them."""
    found = [(int(source), int(target), mark) for source, mark, target in LINK.findall(line)]
    return {one[:2] for one in found if one[2] == "-"}, {one[:2] for one in found}


def check_links(line: str, source: str, target: str, where: str) -> str:
    """The line with single spaces, if all its links are within the two sentences."""
    counts = {"source": len(split_words(source)), "target": len(split_words(target))}
    for link in line.split():
        if not (match := LINK.fullmatch(link)):
            raise InputError(f"{where}: {link[:40]!r} is not a link. Write them as in `0-0 2-1`.")
        for (side, count), word in zip(counts.items(), match.group(1, 3), strict=True):
            if int(word) >= count:
                raise InputError(
                    f"{where}: the link {link} is outside the {side}, which has {count} words "
                    "between spaces. Links count from 0, and name the source's word first."
                )
    return " ".join(line.split())


def links_of(pairs: Iterable[Pair], path: PathLike, encoding: str | None = None) -> list[str]:
    """A file's links, one line for each of `pairs`. An empty line has none."""
    file, pairs = LineFile.check(path, encoding), list(pairs)
    if not file.last_text:
        raise InputError(f"{path} is empty. It needs a line of links for each pair of sentences.")
    if not file.last_text <= len(pairs) <= file.lines:
        raise InputError(
            f"{path} has {file.lines} lines but its sentences have {len(pairs)}. "
            "It needs a line of links for each pair, which may be empty."
        )
    lines = enumerate(zip(itertools.islice(file, len(pairs)), pairs, strict=True), 1)
    return [check_links(line, *pair, f"{path}, line {number}") for number, (line, pair) in lines]


def read_linked(
    source: PathLike, target: PathLike, links: PathLike, *, encoding: str | None = None
) -> list[tuple[str, str, str]]:
    """Three files of lines as (source, target, links), without the pairs that have a blank side."""
    pairs = list(read_parallel(source, target, encoding=encoding, keep_blank=True))
    found = zip(pairs, links_of(pairs, links, encoding), strict=True)
    return [(*pair, line) for pair, line in found if all(side.strip() for side in pair)]
