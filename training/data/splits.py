"""Splitting validation and test examples off the training data: the same way every time."""

import collections
import dataclasses
import hashlib
import heapq
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from zoo_io.errors import InputError
from zoo_io.tables.cells import Example

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 1000

Split = tuple[Iterable[Example], dict[str, list[Example]]]


@dataclasses.dataclass(frozen=True)
class Stream:
    """Examples from several files, read anew each time, without those whose text is held out."""

    parts: Sequence[Iterable[Example]]
    held_out: Collection[bytes] = ()
    end: int | None = None
    features: int = 0  # how many feature cells stand between an example's texts and its answer
    groups: Mapping[bytes, bytes] = dataclasses.field(default_factory=dict)  # by `text_key`

    def __iter__(self) -> Iterator[Example]:
        examples = itertools.islice(itertools.chain(*self.parts), self.end)
        if not self.held_out:
            return examples
        return (example for example in examples if self.key(example) not in self.held_out)

    def key(self, example: Example) -> bytes:
        """Identify an example by its texts or its group, which are never split apart."""
        key = _key(example[: len(example) - self.features])
        return self.groups.get(key, key)


def split(train: Stream, parts: Sequence[str]) -> Split:
    """Hold out the texts with the smallest hashes, so that duplicates stay together."""
    smallest: list[bytes] = []
    keys = map(train.key, train)
    most = round(MOST_HELD_OUT / HELD_OUT_SHARE)
    while chunk := set(itertools.islice(keys, 100_000)):
        smallest = heapq.nsmallest(most, chunk.union(smallest))
    return _hold_out(train, smallest, _size(len(smallest), len(smallest) - 1, parts), parts)


def split_by_label(train: Stream, parts: Sequence[str], group: Callable[[str], str] = str) -> Split:
    """Hold out each label in its proportion. One text of each always stays in training.

    `group` maps an answer to the label that it counts under.
    """
    by_label = collections.defaultdict(list)
    label_of = {train.key(example): group(example[-1]) for example in train}
    for key in sorted(label_of):
        by_label[label_of[key]].append(key)
    spread = sorted(
        ((rank + 0.5) / len(keys), key)
        for keys in by_label.values()
        for rank, key in enumerate(keys[:-1])
    )
    keys = [key for _, key in spread]
    return _hold_out(train, keys, _size(len(label_of), len(keys), parts), parts)


def assign_folds(
    examples: Stream, folds: int, stratum: Callable[[str], str] = lambda answer: ""
) -> list[int]:
    """Return each example's fold. Those with one key share it, and each stratum is spread evenly.

    `stratum` maps an answer to the label that it counts under.
    """
    members = collections.defaultdict(list)
    for example in examples:
        members[examples.key(example)].append(stratum(example[-1]))
    if len(members) < folds:
        raise InputError(
            f"folds: {len(members)} different texts or groups are too few for {folds} folds. "
            "Give more, or fewer folds."
        )
    held = [collections.Counter[str]() for _ in range(folds)]
    sizes, fold_of = [0] * folds, {}
    for key in sorted(members, key=lambda key: (-len(members[key]), min(members[key]), key)):
        own = collections.Counter(members[key])
        crowding = [
            (size > 0, sum(counts[label] * own[label] for label in own), size)
            for counts, size in zip(held, sizes, strict=True)
        ]
        fold = fold_of[key] = crowding.index(min(crowding))
        held[fold].update(own)
        sizes[fold] += own.total()
    return [fold_of[examples.key(example)] for example in examples]


def split_contiguously(train: Stream, parts: Sequence[str]) -> Split:
    """Running text gives up its last lines."""
    with_text = (number for number, (line,) in enumerate(train) if line.strip())
    last = collections.deque(with_text, round(MOST_HELD_OUT / HELD_OUT_SHARE))
    size = _size(len(last), len(last) - 1, parts)
    end = last[-len(parts) * size]
    tail, held = list(itertools.islice(train, end, None)), {}
    for number, part in enumerate(parts, 1):
        start = last[-number * size] - end
        tail, held[part] = tail[:start], tail[start:]
    return Stream(train.parts, end=end), held


def without_sub_phrases(phrases: Sequence[Example], count: int) -> Split:
    """Hold out whole sentences of a treebank's phrases, and drop all that is a part of them."""
    everything = "".join(f" {text} \n" for text in {text for text, _ in phrases})
    long_ones = (one for one in sorted(phrases, key=_key) if len(one[0].split()) >= 10)
    whole = (one for one in dict.fromkeys(long_ones) if everything.count(f" {one[0]} ") == 1)
    valid = list(itertools.islice(whole, count))
    inside = {
        " ".join(words[start:end])
        for words in (text.split() for text, _ in valid)
        for start, end in itertools.combinations(range(len(words) + 1), 2)
    }
    return [one for one in phrases if " ".join(one[0].split()) not in inside], {"valid": valid}


def _size(distinct: int, spare: int, parts: Sequence[str]) -> int:
    if spare < len(parts):
        raise InputError(
            f"data.train: {distinct} different examples are too few to split off "
            f"{' and '.join(dict.fromkeys(parts))}. Give more, or give those parts their own files."
        )
    return max(1, min(int(distinct * HELD_OUT_SHARE), MOST_HELD_OUT, spare // len(parts)))


def _hold_out(train: Stream, keys: Sequence[bytes], size: int, parts: Sequence[str]) -> Split:
    part_of = {key: parts[n // size] for n, key in enumerate(keys[: size * len(parts)])}
    held: dict[str, list[Example]] = {part: [] for part in parts}
    for example in train:
        if part := part_of.get(train.key(example)):
            held[part].append(example)
    return dataclasses.replace(train, held_out=part_of), held


def _key(example: Example) -> bytes:
    return text_key(example[:-1])


def text_key(texts: Iterable[str]) -> bytes:
    """Return a digest of an example's texts, whatever their letter case and spacing."""
    plain = (" ".join(text.casefold().split()) for text in texts)
    return hashlib.sha256("\t".join(plain).encode()).digest()
