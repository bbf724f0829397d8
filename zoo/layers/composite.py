"""The base classes of layers that are made of other layers."""

from typing import Any, ClassVar

import keras

from zoo_io import options


class CompositeLayer(keras.layers.Layer):
    """A layer whose sublayers make their weights when data first reaches them."""

    def build(self, input_shape: Any) -> None:
        """Without this method Keras traces `call` once more, for each level of nesting."""

    def get_build_config(self) -> None:
        """A loaded model is built by running it, as a new one is."""


class ConfiguredLayer(CompositeLayer):
    """A layer whose keyword arguments are the fields of its `Options`, checked and saved.

    The dtype policy is not among them: a model computes in the global policy under which it is
    made or loaded, so one trained in bfloat16 runs on a processor without it.
    """

    Options: ClassVar[type[options.Options]] = options.Options

    def __init__(self, *, name: str | None = None, trainable: bool = True, **values: Any) -> None:
        super().__init__(name=name, trainable=trainable)
        self.options: Any = self.Options.parse(values)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "trainable": self.trainable, **self.options.model_dump()}
