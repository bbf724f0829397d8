"""The part of a model card that says how the export is called."""

from collections.abc import Mapping, Sequence
from typing import Any

from zoo_io.exports.card_portable import portable_usage
from zoo_io.exports.formats import SAVEDMODEL, format_of
from zoo_io.tables.sources import input_names

Description = Mapping[str, Any]  # an export's `zoo.json`


def usage(description: Description) -> list[str]:
    """Return the paragraphs that show a call from the shell, and one from Python."""
    paragraphs = [
        "In this folder, with Attention Zoo:",
        f"```sh\nzoo predict . {_predict_arguments(description)}\n```",
    ]
    if format_of(description) != SAVEDMODEL:
        return paragraphs + portable_usage(description)
    paragraphs += [
        "With only `tensorflow` and `tensorflow-text`:",
        "\n".join(["```python", *_python_lines(description), "```"]),
    ]
    if signature := description.get("signature"):
        outputs = ", ".join(
            f"`{name}` ({tensor['dtype']}, {_spelt_shape(tensor['shape'])})"
            for name, tensor in sorted(signature["outputs"].items())
        )
        paragraphs.append(f"It returns {outputs}.")
    return paragraphs


def _predict_arguments(description: Description) -> str:
    if description.get("limits", {}).get("shape"):
        return "seeds.txt --images pictures"
    reads_columns = ("pairs", "feature_columns", "record", "series", "sources")
    return "table.csv" if any(map(description.get, reads_columns)) else "texts.txt"


def _python_lines(description: Description) -> list[str]:
    lines = [
        "import tensorflow as tf",
        "import tensorflow_text  # registers the tokenizer's ops",
        "",
        'model = tf.saved_model.load(".")',
        'serve = model.signatures["serving_default"]',
    ]
    if "signature" not in description:  # Older exports do not record it.
        return [*lines, "print(serve.structured_input_signature, serve.structured_outputs)"]
    arguments = [
        f"    {name}={_placeholder(name, tensor, description)},"
        for name, tensor in description["signature"]["inputs"].items()
    ]
    return [*lines, "outputs = serve(", *arguments, ")", "print(outputs)"]


def _placeholder(name: str, tensor: Mapping[str, Any], description: Description) -> str:
    """Return Python code for a batch of one made-up input."""
    if tensor["dtype"] != "string":
        steps = description.get("limits", {}).get("history", 1)
        shape = [size or (steps if axis else 1) for axis, size in enumerate(tensor["shape"] or ())]
        return f"tf.ones({shape}, tf.{tensor['dtype']})"
    sources = description.get("sources") or {}
    kinds = {input_name: sources[column] for column, input_name in input_names(sources).items()}
    if kinds.get(name) == "image":
        return 'tf.io.read_file("picture.png")[None]'
    text = f"Your {name.replace('_', ' ')} {description.get('mask', '')}".strip()
    if record := description.get("record"):
        text = "\t".join(categories[0] if categories else "1" for categories in record.values())
    for feature in description.get("feature_columns") or ():
        if feature["input"] == name:
            text = next(iter(feature["categories"] or ()), "")
    return f"tf.constant([{text!r}])"


def _spelt_shape(shape: Sequence[int | None] | None) -> str:
    if not shape:
        return "any shape" if shape is None else "a scalar"
    return " × ".join(["batch", *(str(size or "any") for size in shape[1:])])
