"""From a checkpoint's config and weights to one encoder or decoder, by its family's names."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import psutil

from zoo.pretrained.family import ACTIVATIONS, CheckpointFamily, Config, Stack
from zoo.pretrained.tensors import Tensors
from zoo_io.errors import InputError

BYTES_PER_WEIGHT = 8  # in float32, for the model and for the copy that is exported
GIB = 2**30


def stack_options(family: CheckpointFamily, stack: Stack, config: Config) -> dict[str, Any]:
    found = {}
    for ours, keys in stack.options.items():
        if given := [config[key] for key in keys.split("|") if config.get(key) is not None]:
            found[ours] = given[0]
    found |= stack.derived(config) if stack.derived else {}
    if "activation" in found:
        found["activation"] = ACTIVATIONS.get(found["activation"], found["activation"])
    if skipped := family.first_position(config):
        found["max_positions"] = found.get("max_positions", 512) - skipped
    return {**stack.defaults, **found}


def check_memory(name: str, config: Config, *sides: Any) -> None:
    """Refuse a model that this machine cannot hold. `sides` are its stacks' options."""
    weights = config.get("vocab_size", 0) * sides[0].width
    for attentions, side in enumerate(sides, 1):
        inner = side.heads * side.head_width if side.head_width else side.width
        block = 4 * attentions * inner + (3 if side.gated else 2) * side.feed_forward
        weights += side.layers * side.width * block
    needed, memory = BYTES_PER_WEIGHT * weights, psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"{name} has about {weights / 1e9:.1f} billion weights. Loading and exporting them "
            f"takes {needed / GIB:.0f} GiB of memory, and this machine has {memory / GIB:.0f} GiB. "
            "Choose a smaller model."
        )


def assign(name: str, weight: keras.Variable, array: np.ndarray) -> None:
    if tuple(weight.shape) != array.shape:
        raise InputError(
            f"{name}: a stored weight has the shape {array.shape}, but config.json and "
            f"the options given call for {tuple(weight.shape)}. Leave the sizes as they were."
        )
    weight.assign(array)


class StackLoader:
    """Gives a built encoder or decoder the weights of the checkpoint `name`."""

    def __init__(
        self, name: str, family: CheckpointFamily, config: Config, tensors: Tensors
    ) -> None:
        self.name, self.family, self.tensors = name, family, tensors
        self.first_position = family.first_position(config)

    def load(self, layer: Any, stack: Stack) -> None:
        options = layer.options
        for ours, stored in stack.layers.items():
            if (table := getattr(getattr(layer, ours), "table", None)) is None:
                self._assign([getattr(layer, ours)], [stored])
            else:
                skipped = self.first_position if ours == "positions" else 0
                assign(self.name, table, self.tensors.read(f"{stored}.weight")[skipped:])
        if self.family.make_positions:
            fixed = self.family.make_positions(options.max_positions, options.width)
            layer.positions.table.assign(fixed)
        for number, block in enumerate(layer.blocks):
            for ours, stored in stack.block_layers.items():
                names = [f"{stack.block}.{number}.{one}" for one in stored.split("|")]
                self._assign([_sublayer(block, path) for path in ours.split()], names)
            if not self.family.scales_scores:
                for attention in block.self_attention, *block.cross_attention.values():
                    for weight in attention.query.weights:
                        weight.assign(weight * attention.head_width**0.5)

    def _assign(self, layers: list[Any], names: list[str]) -> None:
        """Share one stored layer out among ours. PyTorch keeps a matrix as [outputs, inputs]."""
        count = 0 if layers[0] is None else len(layers[0].weights)
        for place, part in enumerate(("weight", "bias")[:count]):
            stored = self.tensors.read("|".join(f"{name}.{part}" for name in names))
            for layer, array in zip(layers, np.array_split(stored, len(layers)), strict=True):
                assign(self.name, layer.weights[place], array.T)


def _sublayer(layer: Any, path: str) -> Any:
    """Return None for a part that this block lacks, such as an encoder's attention to a source."""
    for step in path.split("."):
        if layer is not None:
            layer = layer.get(step) if isinstance(layer, Mapping) else getattr(layer, step)
    return layer
