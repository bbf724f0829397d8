"""What a pretrained encoder brings to a task."""

import dataclasses
import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np

from zoo.layers.embedder import TokenEmbedder
from zoo.layers.sentence_pooling import SentenceOptions
from zoo.text import Tokenizer
from zoo_io.errors import InputError

# The kinds of head that give one answer for a whole text, and how a message describes each.
SEQUENCE_HEADS = {
    "classifier": "a head that chooses one label, for a zoo.Classifier",
    "multi_label": "a multi-label head, for a zoo.MultiLabelClassifier",
    "regressor": "a regression or scoring head, for a zoo.Regressor",
}

PART_NAMES = {
    "pooler": "pooler",
    "sentence": "sentence pooling",
    "masked_lm": "masked-LM head",
    "next_sentence": "next-sentence head",
    "multi_label": "multi-label head",
    "reader": "question-answering head",
    "head": "head",
}
NAMED_WEIGHTS = 3  # of those that belong to no known head

log = logging.getLogger(__name__)


def weight_name(weight: keras.Variable) -> str:
    """Return a name such as `pooler/kernel`. The rest of a path differs between processes."""
    return "/".join(weight.path.split("/")[-2:])


class DecoderSide(NamedTuple):
    """The rest of an encoder-decoder. Its decoder reads with the encoder's embedder."""

    decoder: Any
    tokenizer: Tokenizer
    head: TokenEmbedder
    options: Mapping[str, Any]  # of a translator


@dataclasses.dataclass(frozen=True)
class Brought:
    """`heads` holds, by kind, each head's arrays under their stored names, in Keras's order.

    The kinds are `pooler`, `sentence`, `masked_lm`, `next_sentence`, `tagger`, `reader` and
    `SEQUENCE_HEADS`.
    """

    source: str
    tokenizer: Tokenizer
    embedder: TokenEmbedder
    heads: Mapping[str, Mapping[str, np.ndarray]]
    labels: Sequence[str] = ()  # of the head that has any
    unused: Sequence[str] = ()
    refused: Mapping[str, str] = dataclasses.field(default_factory=dict)  # heads, described
    second_segment: int = 1  # the segment that a pair's second text had in training
    window: int | None = None  # the most tokens that it read at once in training, if that is known
    # By kind, the task's options that decided what a head read in training.
    head_options: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    is_cross_encoder: bool = False  # whether its config says that it reads pairs
    sentence: SentenceOptions | None = None  # how it pools, if it is a sentence encoder
    prompts: Mapping[str, str] = dataclasses.field(default_factory=dict)  # a sentence encoder's
    decoder_side: DecoderSide | None = None

    def check_head(self, kind: str | None) -> None:
        """Raise if the checkpoint has a head of this kind that the zoo would misread."""
        if kind is not None and kind in self.refused:
            embed = "" if "sentence" in self.refused else ", or exported with --task embed"
            raise InputError(
                f"{self.source} has {self.refused[kind]}. That is not supported. "
                "Its encoder can be fine-tuned with a new head "
                f"(`pretrained:` in a recipe, or `labels` in Python){embed}."
            )

    def has_head(self, kind: str | None, labels: Sequence[str] = ()) -> bool:
        """Return whether there is a head of this kind, with an output for each of the labels."""
        return kind is not None and self._fitting(kind, labels) is not None

    def without_head(self, kind: str) -> "Brought":
        """Return the same, with the weights of this head among the unused ones."""
        heads = {other: head for other, head in self.heads.items() if other != kind}
        unused = [*self.unused, *self.heads.get(kind, ())]
        return dataclasses.replace(self, heads=heads, unused=unused)

    def fill(
        self,
        layers: Mapping[str, keras.Layer],
        labels: Sequence[str] = (),
        expected: Collection[str] = (),
    ) -> None:
        """Load a task's heads, and say in one line what is left unused and what starts untrained.

        Nothing is said of the kinds of head for which that is `expected`.
        """
        unused = dict(self.heads)
        new: list[str] = []
        for kind, layer in layers.items():
            if (arrays := self._fitting(kind, labels)) is not None:
                layer.set_weights(arrays)
                del unused[kind]
            elif kind not in expected and layer.weights:
                new.append(kind)
        if labels and self.labels and self._places(labels) is None:
            log.warning(f"{self.source} has other labels ({', '.join(self.labels)}) than the data.")
        used = {name for kind in self.heads.keys() - unused for name in self.heads[kind]}
        left = [kind for kind in unused if kind not in expected and unused[kind].keys() - used]
        if note := _note(left, self.unused, new):
            log.warning(f"{self.source}: {note}.")

    def _fitting(self, kind: str, labels: Sequence[str]) -> list[np.ndarray] | None:
        if kind not in self.heads:
            return None
        arrays = list(self.heads[kind].values())
        if not labels or kind in ("pooler", "sentence"):
            return arrays
        places = self._places(labels)
        return None if places is None else [array[..., places] for array in arrays]

    def _places(self, labels: Sequence[str]) -> list[int] | None:
        """Return where the stored head has each label, if it has a separate output for every one.

        A label may be spelt in another letter case, where that leaves no doubt which is meant.
        """
        places = []
        for label in labels:
            alike = [stored for stored in self.labels if stored.casefold() == label.casefold()]
            if label not in alike and len(alike) != 1:
                return None
            places.append(self.labels.index(label if label in alike else alike[0]))
        return places if len(set(places)) == len(places) else None


def _note(heads: Sequence[str], weights: Sequence[str], new: Sequence[str]) -> str:
    """Describe the unused `heads` and other `weights`, and the `new` heads."""

    def named(article: str, kinds: Sequence[str]) -> list[str]:
        return [f"{article} {PART_NAMES.get(kind, f'{kind} head')}" for kind in kinds]

    layers = sorted({name.removesuffix(".weight").removesuffix(".bias") for name in weights})
    more = [f"{len(layers) - NAMED_WEIGHTS} more"] if layers[NAMED_WEIGHTS:] else []
    unused, clauses = [*named("its", heads), *layers[:NAMED_WEIGHTS], *more], []
    if unused:
        clauses.append(f"this task does not use {_and(unused)}")
    if new:
        clauses.append(f"{_and(named('a new', new))} will be learnt from your data")
    return "; ".join(clauses)


def _and(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
