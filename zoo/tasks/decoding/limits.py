"""How far one model, or an ensemble's members together, may write."""

from collections.abc import Sequence
from typing import Any

from zoo.search.length_cap import LengthCap
from zoo.tasks.decoding.generator import Generator


def shared_length_cap(members: Sequence[Generator]) -> LengthCap | None:
    """Return the cap of models that write as one: they may write what any of them may."""
    caps = [member.length_cap for member in members if member.length_cap]
    return LengthCap.covering(*caps) if len(caps) == len(members) else None


def any_splits_sentences(members: Sequence[Generator]) -> bool:
    """Return whether models that write as one must split: one of them would end too early."""
    return any(member.splits_sentences for member in members)


def describe_writing(members: Sequence[Generator]) -> dict[str, Any]:
    """Return what `zoo.json` says of how one model, or an ensemble's members, write."""
    cap = shared_length_cap(members)
    return {
        "split_sentences": any_splits_sentences(members),
        "length_cap": cap.model_dump() if cap else None,
    }
