"""The named labels of a task's outputs."""

from collections.abc import Iterable, Sequence
from typing import Any

from zoo.architectures import Encoder
from zoo.pretrained.brought import SEQUENCE_HEADS
from zoo_io.errors import InputError
from zoo_io.options import unknown


def labels_for(encoder: Encoder, head: str, given: Iterable[Any] | None) -> tuple[str, ...]:
    """Return the distinct labels that are given, or else those of the encoder's own `head`."""
    if given is None:
        brought = encoder.brought
        if brought is not None:
            brought.check_head(head)
        if brought is None or head not in brought.heads:
            others = [
                SEQUENCE_HEADS[kind] for kind in SEQUENCE_HEADS if brought and kind in brought.heads
            ]
            instead = f" It brings {others[0]}." if others else ""
            raise InputError(f"this encoder brings no {head} head, so give `labels`.{instead}")
        given = brought.labels
    return tuple(dict.fromkeys(map(str, given)))


def label_id(labels: Sequence[str], label: Any) -> int:
    """Return the label's place among a model's `labels`."""
    if str(label) not in labels:
        raise unknown("label", label, labels)
    return labels.index(str(label))
