"""The tasks by name, and a stored model as one of them."""

from pathlib import Path
from typing import Any

from zoo.architectures import Decoder
from zoo.engine.task import Task
from zoo.keras_file import load_task
from zoo.pretrained import open_source
from zoo.tasks.classifier import Classifier
from zoo.tasks.forecaster import Forecaster
from zoo.tasks.image_generator import ImageGenerator
from zoo.tasks.language_model import LanguageModel
from zoo.tasks.mask_filler import MaskFiller
from zoo.tasks.parser import Parser
from zoo.tasks.pretrainer import Pretrainer
from zoo.tasks.tagger import Tagger
from zoo.tasks.text_embedder import TextEmbedder
from zoo.tasks.translator import Translator
from zoo_io.errors import InputError
from zoo_io.options import unknown

TASKS: dict[str, Any] = {
    task.TASK: task
    for task in (
        Translator,
        Classifier,
        Tagger,
        Pretrainer,
        MaskFiller,
        TextEmbedder,
        LanguageModel,
        Parser,
        Forecaster,
        ImageGenerator,
    )
}
# The head that each task needs, in the order in which one is chosen.
HEADS = {"classify": "classifier", "tag": "tagger", "fill-mask": "masked_lm", "embed": None}


def load_as(source: str, task: str | None = None, pairs: bool = False) -> Task:
    """A `.keras` file or a Hugging Face model, for its own task or another that it is fit for."""
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)
    if source.endswith(".keras"):
        model = load_task(Path(source))
        if task in (None, model.TASK):
            return model
    encoder = open_source(source, {}).load()
    if isinstance(encoder, Decoder):
        if task not in (None, LanguageModel.TASK):
            raise InputError(f"{source} is a language model, and cannot {task}. Leave out --task.")
        return LanguageModel(encoder, max_length=encoder.max_positions)
    ready = [name for name, head in HEADS.items() if head is None or head in encoder.brought.heads]
    if task is None:  # A refused head is what the model is for, so nothing else stands in for it.
        found = encoder.brought.heads.keys() | encoder.brought.refused.keys()
        task = next(name for name, head in HEADS.items() if head is None or head in found)
    encoder.brought.check_head(HEADS.get(task))
    if task not in ready:
        raise InputError(
            f"{source} has no trained head to {task} with. Choose --task {' or '.join(ready)}, or "
            f"train one with a recipe that says `pretrained: {source}`."
        )
    options: dict[str, Any] = {"pairs": True} if pairs else {}
    if task != Classifier.TASK:  # A classifier reads past its encoder's length, in windows.
        options["max_length"] = encoder.max_positions or 512
    return TASKS[task](encoder, **options)
