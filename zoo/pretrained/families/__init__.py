"""Each module here describes one family of checkpoints, and is found by being here."""

import importlib
import pkgutil

from zoo.pretrained.family import CheckpointFamily

_MODULES = [
    importlib.import_module(f"{__name__}.{module.name}")
    for module in pkgutil.iter_modules(__path__)
]
# By config.json's `model_type`.
FAMILIES: dict[str, CheckpointFamily] = {
    model_type: module.FAMILY for module in _MODULES for model_type in module.FAMILY.model_types
}
