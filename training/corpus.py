"""A recipe's data, as training, validation and test pairs."""

import dataclasses
import hashlib
import heapq
import itertools
import json
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from savedmodels.systems import TestSet
from training.catalogue import DATES, fetch_data_set
from training.dates import generate_dates
from training.settings import Data, FilePair
from zoo.data.parallel import Pair, read_parallel
from zoo.errors import InputError
from zoo.files import write_lines

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 1000

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Stream:
    """Pairs from several files, read anew each time, without those whose source is held out."""

    parts: Sequence[Iterable[Pair]]
    held_out: Collection[bytes] = ()

    def __iter__(self) -> Iterator[Pair]:
        pairs = itertools.chain(*self.parts)
        return (pair for pair in pairs if not self.held_out or _key(pair) not in self.held_out)


@dataclasses.dataclass(frozen=True)
class Corpus:
    train: Iterable[Pair]
    valid: Sequence[Pair]
    tests: Sequence[TestSet]
    made: Mapping[str, Iterable[Pair]]  # The parts that are in no file: split off, or generated.

    def digests(self) -> dict[str, str]:
        """Of the text, so that moving a file or saving it another way changes nothing."""
        tests = itertools.chain(*(zip(t.sources, t.references, strict=True) for t in self.tests))
        return {"train": _digest(self.train), "valid": _digest(self.valid), "test": _digest(tests)}

    def save_made(self, folder: Path) -> None:
        for part, pairs in self.made.items():
            write_lines(folder / f"{part}.source", (source for source, _ in pairs))
            write_lines(folder / f"{part}.target", (target for _, target in pairs))


def load_corpus(data: Data) -> Corpus:
    if data.name == DATES:
        dates = generate_dates()
        return Corpus(dates["train"], dates["valid"], [TestSet.of(DATES, dates["test"])], dates)
    if data.name is not None:
        files = fetch_data_set(data.name)
        data = Data.parse({p: {"source": s, "target": t} for p, (s, t) in files.items()})

    def read(pair: FilePair, keep_blank: bool = False) -> Iterable[Pair]:
        encoding = pair.encoding or data.encoding
        return read_parallel(pair.source, pair.target, encoding=encoding, keep_blank=keep_blank)

    train = Stream([read(pair) for pair in data.train])
    valid = [pair for files in data.valid for pair in read(files)]
    tests = [
        TestSet.of(name, list(read(files, keep_blank=True)))
        for name, files in zip(_test_names(data.test), data.test, strict=True)
    ]
    made: dict[str, Iterable[Pair]] = {}
    if missing := [part for part in ("test", "valid") if not getattr(data, part)]:
        train, held = split(train, missing)
        made = {"train": train, **held}
        valid, tests = valid or held["valid"], tests or [TestSet.of("test", held["test"])]
    return Corpus(train, valid, tests, made)


def split(train: Stream, parts: Sequence[str]) -> tuple[Stream, dict[str, list[Pair]]]:
    """Hold out the sources with the smallest hashes, so that duplicates stay together."""
    smallest: list[bytes] = []
    keys = map(_key, train)
    most = round(MOST_HELD_OUT / HELD_OUT_SHARE)
    while chunk := set(itertools.islice(keys, 100_000)):
        smallest = heapq.nsmallest(most, chunk.union(smallest))
    if len(smallest) <= len(parts):
        raise InputError(
            f"data.train: {len(smallest)} different sentences are too few to split off "
            f"{' and '.join(parts)}. Give more, or give those parts their own files."
        )
    size = max(1, int(len(smallest) * HELD_OUT_SHARE))
    part_of = {key: parts[n // size] for n, key in enumerate(smallest[: size * len(parts)])}
    held: dict[str, list[Pair]] = {part: [] for part in parts}
    for pair in train:
        if part := part_of.get(_key(pair)):
            held[part].append(pair)
    for part, pairs in held.items():
        log.warning(f"data has no `{part}`, so {len(pairs)} pairs were split off `train` for it.")
    return Stream(train.parts, part_of), held


def _key(pair: Pair) -> bytes:
    return hashlib.sha256(" ".join(pair[0].casefold().split()).encode()).digest()


def _digest(pairs: Iterable[Pair]) -> str:
    digest = hashlib.sha256()
    for pair in pairs:
        digest.update(json.dumps(pair).encode())
    return digest.hexdigest()


def _test_names(tests: Sequence[FilePair]) -> list[str]:
    """The source files' names, numbered if two are the same."""
    names = [test.source.name for test in tests]
    distinct = len(set(names)) == len(names)
    return names if distinct else [f"{number}-{name}" for number, name in enumerate(names, 1)]
