"""The names by which recipes and saved files find attention kinds, encoders and decoders."""

from collections.abc import Callable
from typing import Any, TypeVar

import keras

from zoo_io.options import unknown

Class = TypeVar("Class", bound=type)


class Registry(dict[str, Any]):
    """Layer classes by name. Asking for a name that is not there suggests one that is."""

    def __init__(self, what: str) -> None:
        super().__init__()
        self.what = what

    def __missing__(self, name: str) -> Any:
        raise unknown(self.what, name, self)

    def register(self, name: str) -> Callable[[Class], Class]:
        """Return a class decorator. Registering a name again replaces its class."""

        def add(layer: Class) -> Class:
            # Saved files hold this name and not the class's, so classes may be renamed or moved.
            keras.saving.register_keras_serializable("zoo", f"{self.what}:{name}")(layer)
            self[name] = layer
            return layer

        return add


ATTENTION = Registry("attention")
ENCODERS = Registry("encoder")
DECODERS = Registry("decoder")

register_attention = ATTENTION.register
register_encoder = ENCODERS.register
register_decoder = DECODERS.register
