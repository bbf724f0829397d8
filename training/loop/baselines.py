"""The simple models that every other must beat. They are exported and scored like the rest."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from savedmodels.systems import BASELINES, System
from training.store.folder import set_results_aside
from training.tasks.classify import baselines as label_baselines
from training.tasks.forecast import baselines as forecast_baselines
from zoo.export.loading import is_whole
from zoo.export.savedmodel import Signature, write_savedmodel
from zoo_io.exports.folder import read_description, stored_description

Fitted = tuple[tf.Module, dict[str, Signature], dict[str, Any]]  # the last for its `zoo.json`

log = logging.getLogger(__name__)


def train_baselines(
    corpus: Any, folder: Path, settings: Mapping[str, Any], recipe: Mapping[str, Any]
) -> list[System]:
    """`settings` has all that they depend on: the `data`'s digests, the `metric`, and more."""
    systems = []
    fit = forecast_baselines.fit_baseline if corpus.task == "forecast" else _classifier
    for name in BASELINES[corpus.task]:
        path = folder / name
        current = _is_current(path, settings)
        if not current:
            set_results_aside(folder.parent, name)
        if not current or not is_whole(path):
            log.info(f"{name}: training")
            started = time.perf_counter()
            model, signatures, own = fit(name, corpus, settings)
            description = {
                "task": corpus.task,
                "architecture": name,
                **own,
                "train_seconds": time.perf_counter() - started,
                "settings": settings,
                "recipe": recipe,
            }
            write_savedmodel(path, [model], signatures, description)
        seconds = read_description(path)["train_seconds"]
        systems.append(System(name=name, savedmodel=path, train_seconds=seconds))
    return systems


def _is_current(path: Path, settings: Mapping[str, Any]) -> bool:
    """A forecast that records no step has only float32, which could lose it the comparison."""
    stored = read_description(path) if stored_description(path) else {}
    return stored.get("settings") == settings and ("step" in stored or "series" not in stored)


def _classifier(name: str, corpus: Any, settings: Mapping[str, Any]) -> Fitted:
    fit = label_baselines.majority if name == "majority" else label_baselines.tf_idf
    model = fit(corpus, settings)
    example = [list(column) for column in zip(*corpus.valid[:3], strict=True)][:-1]
    described = {
        "labels": list(corpus.labels),
        "pairs": corpus.fields == 3,
        "limits": {"max_length": None},
        "parameters": int(tf.math.count_nonzero(model.kernel)) + len(corpus.labels),
    }
    return model, model.signatures(example), described
