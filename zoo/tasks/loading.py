"""Opening a stored model for its own task, or for another that needs no further training."""

from pathlib import Path

from zoo.engine.task import Task
from zoo.keras_file import load_task
from zoo.pretrained import open_source
from zoo.tasks.embed import TextEmbedder
from zoo.tasks.registry import TASK_CLASSES
from zoo.tasks.translate.translator import Translator
from zoo_io.errors import InputError


def load_as(
    source: str, task: str | None = None, pairs: bool = False, prompt: str | None = None
) -> Task:
    """Open a `.keras` file or a Hugging Face model, by default for the task it was trained for."""
    wanted = None if task is None else TASK_CLASSES[task]
    if source.endswith(".keras"):
        model = load_task(Path(source))
        if task in (None, model.TASK) and prompt is None:
            return model
    layer = open_source(source, {}).load()
    ready = [candidate for candidate in TASK_CLASSES.values() if candidate.can_take_over(layer)]
    ready.sort(key=lambda candidate: -candidate.CHECKPOINT_PRIORITY)
    for kind in () if wanted in ready else layer.brought.refused.keys() - {"sentence"}:
        layer.brought.check_head(kind)
    if wanted is not None and wanted not in ready:
        names = " or ".join(dict.fromkeys(candidate.TASK for candidate in ready))
        raise InputError(
            f"{source} has no trained head to {task} with. Choose --task {names}, or "
            f"train one with a recipe that says `pretrained: {source}`."
        )
    if (wanted or ready[0]) is Translator:
        return Translator.around(layer, task=task or Translator.TASK, prefix=prompt or "")
    if prompt is not None:
        if (wanted or ready[0]) is not TextEmbedder:
            raise InputError(
                "--prompt is for --task embed, or for an encoder-decoder from Hugging Face. A "
                "trained head keeps its own prompt."
            )
        return TextEmbedder(layer, prompt=prompt)
    return (wanted or ready[0]).from_pretrained_layer(layer, pairs)
