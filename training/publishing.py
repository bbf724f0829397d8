"""From finished runs to the exports in `savedmodels/`."""

import dataclasses
import logging
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from savedmodels.exported import read_description
from savedmodels.systems import System
from training.progress import rank
from training.run import Run
from training.settings import Export
from zoo.export.savedmodel import check_destination
from zoo.files import atomically
from zoo.keras_file import load_task

log = logging.getLogger(__name__)


def publish_best(seeds: list[System], runs: Mapping[int, Run], path: Path) -> list[System]:
    """Copy the export that is best on validation to `path`."""
    finished = [seed for seed, run in runs.items() if run.savedmodel.exists()]
    if not finished:
        return seeds
    best = max(finished, key=lambda seed: rank(runs[seed].summary()["validation"]))
    check_destination(path)
    with atomically(path) as draft:
        shutil.copytree(runs[best].savedmodel, draft)
    return [
        dataclasses.replace(one, chosen=True, savedmodel=path) if one.seed == best else one
        for one in seeds
    ]


def in_other_precisions(best: System, export: Export) -> Iterator[System]:
    """Those of `export.also`, as `savedmodels/NAME-PRECISION`."""
    assert best.keras and best.savedmodel
    described = read_description(best.savedmodel)
    for precision in dict.fromkeys(one for one in export.also if one != export.precision):
        name = f"{best.name}-{precision}"
        path = best.savedmodel.with_name(name)
        if not path.exists() or read_description(path)["weights"] != described.get("weights"):
            log.info(f"{name}: exporting")
            model = load_task(best.keras)
            model.export(path, precision=precision, xla=export.xla, recipe=described["recipe"])
        yield dataclasses.replace(
            best, name=name, savedmodel=path, curve=(), variant=None, trials=None
        )
