"""What a pretrained encoder brings to a task."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence

import keras
import numpy as np

from zoo.layers.embedder import TokenEmbedder
from zoo.text import Tokenizer

log = logging.getLogger(__name__)


def weight_name(weight: keras.Variable) -> str:
    """As in `pooler/kernel`. The rest of its path depends on what the process made before."""
    return "/".join(weight.path.split("/")[-2:])


@dataclasses.dataclass(frozen=True)
class Brought:
    """`heads` holds, by kind, each head's arrays under their stored names, in Keras's order.

    The kinds are `pooler`, `masked_lm`, `next_sentence`, `classifier` and `tagger`.
    """

    source: str
    tokenizer: Tokenizer
    embedder: TokenEmbedder
    heads: Mapping[str, Mapping[str, np.ndarray]]
    labels: Sequence[str] = ()  # of the classifier or tagger
    unused: Sequence[str] = ()

    def fill(self, layers: Mapping[str, keras.Layer], labels: Sequence[str] = ()) -> None:
        """Load a task's heads, and name each weight that is left unused or starts random."""
        unused = dict(self.heads)
        random: list[str] = []
        for kind, layer in layers.items():
            if (arrays := self._fitting(kind, labels)) is not None:
                layer.set_weights(arrays)
                del unused[kind]
            else:
                random += map(weight_name, layer.weights)
        if labels and self.labels and self._places(labels) is None:
            log.warning(f"{self.source} has other labels ({', '.join(self.labels)}) than the data.")
        used = {name for kind in self.heads.keys() - unused for name in self.heads[kind]}
        names = {name for head in unused.values() for name in head} - used
        if left := sorted([*self.unused, *names]):
            log.warning(f"{self.source}: left unused: {', '.join(left)}.")
        if random:
            log.warning(f"{self.source}: starting random: {', '.join(random)}.")

    def _fitting(self, kind: str, labels: Sequence[str]) -> list[np.ndarray] | None:
        if kind not in self.heads:
            return None
        arrays = list(self.heads[kind].values())
        if kind not in ("classifier", "tagger"):
            return arrays
        places = self._places(labels)
        return None if places is None else [array[..., places] for array in arrays]

    def _places(self, labels: Sequence[str]) -> list[int] | None:
        """Where the stored head has each label, in any letter case, if it has them all."""
        stored = [label.casefold() for label in self.labels]
        if not all(label.casefold() in stored for label in labels):
            return None
        return [
            self.labels.index(label) if label in self.labels else stored.index(label.casefold())
            for label in labels
        ]
