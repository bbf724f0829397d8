"""An export's model card, in Markdown. It is made from `zoo.json`, and holds no example."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from zoo_io.exports.card_usage import Description, usage
from zoo_io.exports.formats import FORMATS, format_of

MOST_LABELS = 200
# What Markdown could read as markup or as a link. An underscore within a word is neither.
MARKUP = re.compile(r"[\\`*\[\]<>#|~&$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def model_card(description: Description, scores: Sequence[str] = ()) -> str:
    """Return the card. `scores` holds paragraphs of Markdown, if the export has been scored."""
    untested = "This card holds no scores. `zoo evaluate` measures the model on your own test set."
    paragraphs = [
        f"# Model card: {as_markdown(_name(description))}",
        _bullets(_summary(description)),
        *_labels(description),
        "## Base model",
        _bullets(_base_models(description)),
        "## Scores",
        *(scores or [untested]),
        "## Limits",
        _bullets(_limits(description, is_scored=bool(scores))),
        "## How to call it",
        *usage(description),
    ]
    return "\n\n".join(paragraphs) + "\n"


def as_markdown(text: object) -> str:
    """Escape a user's text, so that it stays text within a line of Markdown."""
    return MARKUP.sub(lambda found: f"\\{found[0]}", " ".join(str(text).split()))


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {sentence}" for sentence in sentences)


def _names(names: Iterable[object]) -> str:
    return ", ".join(map(as_markdown, names))


def _recipe_models(description: Description) -> Mapping[str, Any]:
    """`Task.export` records whatever it is given as the recipe."""
    recipe = description.get("recipe")
    models = recipe.get("models") if isinstance(recipe, Mapping) else None
    return models if isinstance(models, Mapping) else {}


def _name(description: Description) -> str:
    """Return a baseline's name, or the model's name in its recipe, or else its architecture."""
    architecture, models = description.get("architecture"), _recipe_models(description)
    if isinstance(architecture, str):
        return architecture
    names = (layer["architecture"] for layer in _layers(architecture))
    return next(iter(models)) if len(models) == 1 else next(names, "export")


def _layers(architecture: Any) -> Iterator[Mapping[str, Any]]:
    """Yield the description of each encoder and decoder, also of an ensemble's members."""
    if isinstance(architecture, Mapping) and "architecture" in architecture:
        yield architecture
    elif isinstance(architecture, Mapping | list):
        for part in architecture.values() if isinstance(architecture, Mapping) else architecture:
            yield from _layers(part)


def _summary(description: Description) -> Iterator[str]:
    if task := description.get("task"):
        yield f"Task: {as_markdown(task)}"
    if layers := [layer["architecture"] for layer in _layers(description.get("architecture"))]:
        yield f"Architecture: {_names(dict.fromkeys(layers))}"
    if parameters := description.get("parameters"):
        yield f"Parameters: {parameters:,}, stored as {description.get('precision', 'float32')}"
    yield f"Format: {FORMATS[format_of(description)].title}"
    yield f"Input: {_input(description)}"
    for feature in description.get("feature_columns") or ():
        kind = "a number" if feature["categories"] is None else "a category"
        yield f"Further input: the column {as_markdown(feature['column'])}, {kind}"
    if temperature := description.get("temperature"):
        yield f"Probabilities: calibrated on held-out data, with a temperature of {temperature:.3g}"


def _input(description: Description) -> str:
    if series := description.get("series"):
        return f"the past values of {_names(series)}"
    if record := description.get("record"):
        return f"a record of {_names(record)}, with tabs between its cells"
    if sources := description.get("sources"):
        return _names(f"{column} ({kind})" for column, kind in sources.items())
    if description.get("limits", {}).get("shape"):
        return "an integer seed"
    if "tags" in description.get("signature", {}).get("outputs", ()):
        return "a sentence with spaces between its words and around punctuation"
    return "a pair of texts" if description.get("pairs") else "a text"


def _labels(description: Description) -> list[str]:
    if not (labels := description.get("labels")):
        return []
    more = f", and {len(labels) - MOST_LABELS:,} more" * (len(labels) > MOST_LABELS)
    return ["## Labels", f"In the order of `zoo.json`: {_names(labels[:MOST_LABELS])}{more}."]


def _base_models(description: Description) -> list[str]:
    layers = _layers(description.get("architecture"))
    sentences = [f"It started from {_origin(layer)}." for layer in layers if "pretrained" in layer]
    sentences = list(dict.fromkeys(sentences)) or ["No pretrained model is recorded as its start."]
    if teacher := description.get("teacher"):
        origin = f", which started from {_origin(teacher)}" if teacher.get("pretrained") else ""
        sentences.append(f"It learnt from the outputs of {as_markdown(teacher['name'])}{origin}.")
    return sentences


def _origin(model: Mapping[str, Any]) -> str:
    name, _, commit = model["pretrained"].partition("@")
    revision, licence = commit or "not recorded", model.get("licence") or "not stated"
    return as_markdown(f"{name} (revision: {revision}; licence: {licence})")


def _limits(description: Description, is_scored: bool) -> Iterator[str]:
    limits = description.get("limits", {})
    if longest := limits.get("prompt") or limits.get("max_length"):
        yield f"It reads at most {longest:,} tokens of an input, and cuts off the rest."
    if (window := limits.get("window")) and window < (longest or 0):
        size = limits.get("long_text_window") or window
        yield (
            f"An input of over {window:,} tokens is read in windows of up to {size:,}, and the "
            "model cannot relate what stands in different windows."
        )
    if "history" in limits:
        yield f"It reads the last {limits['history']:,} steps, and forecasts {limits['horizon']:,}."
    if "shape" in limits:
        yield f"Its images are {' × '.join(map(str, limits['shape']))} (height, width, channels)."
    if description.get("labels"):
        yield "It knows only the labels above, and does not recognise an input that fits none."
    if description.get("needs_xla"):
        yield "It needs XLA, which compiles for each new shape of input."
    if is_scored:
        yield (
            "It was tested only on the data that is named under Scores: not on other domains, "
            "languages or times, nor for fairness or against hostile inputs."
        )
    else:
        yield "Nothing here says how well it works on any data."
