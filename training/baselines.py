"""The simple models that every other must beat. They are exported and scored like the rest."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from savedmodels.exported import read_description
from savedmodels.systems import BASELINES, System
from training import forecast_baselines, label_baselines
from zoo.export.savedmodel import DESCRIPTION, Signature, write_savedmodel

Fitted = tuple[tf.Module, dict[str, Signature], dict[str, Any]]  # the last for its `zoo.json`

log = logging.getLogger(__name__)


def train_baselines(
    corpus: Any, folder: Path, settings: Mapping[str, Any], recipe: Mapping[str, Any]
) -> list[System]:
    """`settings` has all that they depend on: the `data`'s digests, the `metric`, and more."""
    systems, fit = [], _forecaster if corpus.task == "forecast" else _classifier
    for name in BASELINES[corpus.task]:
        path = folder / name
        if not (path / DESCRIPTION).exists() or read_description(path).get("settings") != settings:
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


def _forecaster(name: str, corpus: Any, settings: Mapping[str, Any]) -> Fitted:
    if name == "linear":
        model = forecast_baselines.linear(corpus, settings["metric"])
    else:
        model = forecast_baselines.repeating(
            corpus, 1 if name == "last-value" else settings["season"]
        )
    _, history, horizon = model.kernel.shape
    described = {
        "labels": None,
        "series": list(corpus.train.columns),
        "limits": {"history": history, "horizon": horizon},
        "parameters": int(tf.size(model.kernel) + tf.size(model.bias)) if name == "linear" else 0,
    }
    return model, model.signatures(), described
