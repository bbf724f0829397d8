"""Loading a SavedModel's signatures. This is where `zoo predict` first imports TensorFlow."""

from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401 (it registers the ops of the tokenizers)
from google.protobuf import json_format
from tensorflow.core.protobuf import saved_model_pb2

from zoo_io.exports.folder import loadable_path
from zoo_io.exports.signatures import Arrays, LoadedSignature, TensorForm

BAD_INPUT = tf.errors.InvalidArgumentError  # what a signature raises when it refuses its inputs


def load(path: Path) -> Any:
    with loadable_path(path) as name:
        return tf.saved_model.load(name)


def load_signatures(path: Path) -> dict[str, LoadedSignature]:
    model = load(path)

    def loaded(name: str) -> LoadedSignature:
        def call(**inputs: Any) -> Arrays:
            tensors = {key: tf.convert_to_tensor(value) for key, value in inputs.items()}
            outputs = model.signatures[name](**tensors)  # Its variables last as long as `model`.
            return {key: tensor.numpy() for key, tensor in outputs.items()}

        trace = model.signatures[name]
        sides = trace.structured_input_signature[1], trace.structured_outputs
        inputs, outputs = ({key: _form(one) for key, one in side.items()} for side in sides)
        return LoadedSignature(call, inputs, outputs)

    return {name: loaded(name) for name in model.signatures}


def signature_definitions(path: Path) -> dict[str, Any]:
    """Return the signatures as TensorFlow Serving's metadata has them."""
    stored = saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes())
    return {
        name: json_format.MessageToDict(
            definition, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for name, definition in stored.meta_graphs[0].signature_def.items()
    }


def _form(tensor: Any) -> TensorForm:
    return TensorForm(tensor.dtype.name, None if tensor.shape.rank is None else tuple(tensor.shape))
