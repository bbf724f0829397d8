"""A smaller copy of a model, which keeps some of its encoder's layers (Sanh et al. 2019)."""

from collections.abc import Sequence
from typing import TypeVar

from zoo.architectures import TransformerEncoder
from zoo.engine.task import Task
from zoo_io.errors import InputError

Model = TypeVar("Model", bound=Task)


def with_encoder_layers(model: Model, numbers: Sequence[int]) -> Model:
    """Return a copy whose encoder has only these layers, counted from 1. All of it can learn."""
    encoder, config = model.parts().get("encoder"), model.get_config()
    if not isinstance(encoder, TransformerEncoder):
        raise InputError("only a Transformer's encoder has layers to choose from.")
    if config.get("features") not in (None, "fine-tune"):
        raise InputError("a frozen encoder has learnt nothing. Choose a fine-tuned teacher.")
    layers = range(1, len(encoder.blocks) + 1)
    if not set(numbers) <= set(layers):
        raise InputError(f"there is no layer {max(numbers)}. Give layers from 1 to {len(layers)}.")
    config["encoder"]["config"]["layers"] = len(set(numbers))
    copy = model.from_config(config | {key: 0 for key in config.keys() & {"freeze_layers"}})
    left_out = [encoder.blocks[number - 1] for number in layers if number not in numbers]
    dropped = {id(weight) for block in left_out for weight in block.weights}
    copy.set_weights([weight.numpy() for weight in model.weights if id(weight) not in dropped])
    return copy
