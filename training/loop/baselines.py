"""The simple models that every other must beat. They are exported and scored like the rest."""

import json
import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from savedmodels.systems import System
from training.data.corpus import Corpus
from training.store.folder import BASELINES, set_results_aside
from training.store.folds import restored_answers, stored_answers
from training.store.progress import parse_stored, to_store
from training.tasks.registry import TRAINING
from zoo.export.loading import is_whole
from zoo.export.savedmodel import write_savedmodel
from zoo_io.exports.folder import read_description, stored_description
from zoo_io.files import write_text

log = logging.getLogger(__name__)


def train_baselines(
    corpus: Corpus, out: Path, settings: Mapping[str, Any], recipe: Mapping[str, Any]
) -> list[System]:
    """`settings` has all that they depend on: the `data`'s digests, the `metric`, and more."""
    systems, task = [], TRAINING[corpus.task]
    for name in task.baseline_names(corpus):
        path = out / "savedmodels" / name
        stored = read_description(path) if stored_description(path) else {}
        is_current = stored.get("settings") == settings and task.is_current_baseline(stored)
        if not is_current:
            set_results_aside(out, name)
        if not is_current or not is_whole(path) or (corpus.folds and not held_out_of(out, name)):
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
            found = {
                "validation": baseline.validation,
                "answers": stored_answers(baseline.out_of_fold),
            }
            write_text(out / BASELINES / f"{name}.json", json.dumps(to_store(found)))
            write_savedmodel(path, [baseline.module], baseline.signatures, description)
        found = held_out_of(out, name)
        systems.append(
            System(
                name=name,
                savedmodel=path,
                train_seconds=read_description(path)["train_seconds"],
                validation=(found.get("validation") or {}).get("score"),
                out_of_fold=restored_answers(found.get("answers")),
            )
        )
    return systems


def held_out_of(out: Path, name: str) -> dict[str, Any]:
    """Return a baseline's `validation` and its `answers` out of fold, as far as they are stored."""
    path = out / BASELINES / f"{name}.json"
    return parse_stored(path.read_bytes(), path) if path.exists() else {}
