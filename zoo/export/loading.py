"""Loading an export, to check it."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from zoo_io.exports.folder import damaged_files, loadable_path, stored_description


def load_savedmodel(path: Path) -> Any:
    """Load a SavedModel from a folder of any name."""
    with loadable_path(path) as name:
        return tf.saved_model.load(name)


def is_whole(path: Path) -> bool:
    """Return whether the folder holds an export whose files are as they were written."""
    description = stored_description(path)
    if "files" in description:
        return not damaged_files(path, description)
    try:  # An export without checksums is tried out. TensorFlow checks each weight that it loads.
        return bool(description and load_savedmodel(path).signatures)
    except Exception:  # TensorFlow, protobuf and the file system each have their own.
        return False
