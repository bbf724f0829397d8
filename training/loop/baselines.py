"""The simple models that every other must beat. They are exported and scored like the rest."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from savedmodels.systems import System
from training.data.corpus import Corpus
from training.store.folder import set_results_aside
from training.tasks.registry import TRAINING
from zoo.export.loading import is_whole
from zoo.export.savedmodel import write_savedmodel
from zoo_io.exports.folder import read_description, stored_description

log = logging.getLogger(__name__)


def train_baselines(
    corpus: Corpus, folder: Path, settings: Mapping[str, Any], recipe: Mapping[str, Any]
) -> list[System]:
    """`settings` has all that they depend on: the `data`'s digests, the `metric`, and more."""
    systems, task = [], TRAINING[corpus.task]
    for name in task.baseline_names(corpus):
        path = folder / name
        stored = read_description(path) if stored_description(path) else {}
        is_current = stored.get("settings") == settings and task.is_current_baseline(stored)
        if not is_current:
            set_results_aside(folder.parent, name)
        if not is_current or not is_whole(path):
            log.info(f"{name}: training")
            started = time.perf_counter()
            baseline = task.fit_baseline(name, corpus, settings)
            description = {
                "task": task.name,
                "architecture": name,
                **baseline.description,
                "train_seconds": time.perf_counter() - started,
                "settings": settings,
                "recipe": recipe,
            }
            write_savedmodel(path, [baseline.module], baseline.signatures, description)
        seconds = read_description(path)["train_seconds"]
        systems.append(System(name=name, savedmodel=path, train_seconds=seconds))
    return systems
