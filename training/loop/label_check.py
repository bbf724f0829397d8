"""Finding the examples whose answers a model that never saw them finds least likely."""

import dataclasses
import functools
import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from savedmodels.findings import LabelCheck, Suspect
from savedmodels.tasks.base import TF_IDF
from training.data.corpus import AnnotatedCorpus
from training.data.parts import catalogue_entry, files_of
from training.data.splits import Stream, assign_folds, text_key
from training.data.table_rows import read_places
from training.loop.baselines import held_out_of
from training.loop.job import ComparisonJob
from training.store.folder import MARK
from training.store.progress import parse_stored, to_store
from training.tasks.answering import LinearAnswering
from training.tasks.held_out import HeldOut
from training.tasks.linear_models import Matrices
from training.tasks.registry import TRAINING
from training.tasks.term_matrix import TermMatrices
from zoo_io.files import write_text
from zoo_io.tables.cells import Example

FEWEST_TEXTS = 20
FOLDS, MANY_EXAMPLES, FOLDS_OF_MANY = 5, 5000, 3
HIGHEST_DOUBT = 1e6  # of an answer that no training example has

log = logging.getLogger(__name__)


def find_suspects(
    corpus: AnnotatedCorpus,
    answering: LinearAnswering,
    matrices_of: Callable[[AnnotatedCorpus], Matrices],
    strength: float,
) -> tuple[int, list[Suspect]]:
    """Cross-validate a linear model on the examples of all parts, apart from any model that ships.

    Return how many were checked, and those with another answer than the model's, by their loss.
    """
    tested = (example for test in corpus.tests if not test.folds for example in test.examples())
    examples = [*corpus.with_validation_in_training().train, *_in_form_of(tested, corpus)]
    stream = Stream([examples], features=len(corpus.features))
    if len(set(map(stream.key, examples))) < FEWEST_TEXTS:
        return 0, []
    folds = FOLDS if len(examples) < MANY_EXAMPLES else FOLDS_OF_MANY
    fold_of = assign_folds(stream, folds, TRAINING[corpus.task].stratum(examples))
    corpus = dataclasses.replace(corpus, train=examples, fold_of=fold_of)
    by_split = []
    for split in corpus.splits():
        inputs = matrices_of(split)
        by_split.append(
            [answering.fit_linear(inputs.train, inputs.examples, strength)(inputs.valid)]
        )
    held_out = HeldOut(answering, corpus, by_split)
    outputs = np.concatenate([outputs for (outputs,) in by_split])[held_out.places()]
    calibration = answering.calibrate(outputs, examples)
    losses = answering.losses(outputs, calibration, examples)
    doubts, least = np.minimum(losses, HIGHEST_DOUBT), answering.least_doubt(losses)
    predicted = answering.answers(outputs, calibration).lines
    suspects = [
        Suspect(
            place="",
            texts=examples[row][: corpus.text_fields],
            given=examples[row][-1],
            predicted=predicted[row],
            doubt=float(doubts[row]),
        )
        for row in np.argsort(-doubts, kind="stable")
        if predicted[row] != examples[row][-1] and doubts[row] > least
    ]
    return len(examples), suspects


def _in_form_of(examples: Iterable[Example], corpus: AnnotatedCorpus) -> list[Example]:
    """A test set keeps its feature cells, also where the model reads the text alone."""
    return [(*example[: len(corpus.valid[0]) - 1], example[-1]) for example in examples]


def _with_places(check: LabelCheck, places: Callable[[], dict[bytes, str]]) -> LabelCheck:
    """Say where in the user's files each suspect stands now."""
    found = places() if check.suspects else {}
    suspects = [
        dataclasses.replace(suspect, place=found.get(text_key(suspect.texts), ""))
        for suspect in check.suspects
    ]
    return dataclasses.replace(check, suspects=suspects)


def _remembered(path: Path, settings: Sequence[Any], check: Callable[[], LabelCheck]) -> LabelCheck:
    """Return the check that is stored for these settings, or else make and store it."""
    stored = parse_stored(path.read_bytes(), path) if path.exists() else {}
    if stored.get("settings") != list(settings):
        stored = {"settings": list(settings), **dataclasses.asdict(check())}
        write_text(path, json.dumps(to_store(stored)))
    suspects = [Suspect(**suspect) for suspect in stored["suspects"]]
    return LabelCheck(model=stored["model"], examples=stored["examples"], suspects=suspects)


def check_labels(job: ComparisonJob, with_tests: bool = True) -> LabelCheck | None:
    """Check the labels with the first probe that has been fitted, or else with tf-idf.

    Test files are checked `with_tests`. Test examples that were split off always are.
    """
    task, shared, seed = job.recipe.task, job.recipe.shared, job.recipe.shared.seeds[0]
    if not task.has_probes:
        return None
    probes = (name for name, model in job.recipe.models.items() if model.is_probe)
    name = next((name for name in probes if job.runs(name)[seed].trained), TF_IDF)

    def check() -> LabelCheck:
        log.info(f"Looking for wrong labels, with {name}")
        corpus, matrices_of, validation = _linear_model(job, name)
        if not (with_tests or "test" in corpus.made):
            corpus = dataclasses.replace(corpus, tests=[])
        answering: Any = task.answering(corpus, job.metric)
        strength = validation.get("strength", answering.strengths[1])
        examples, suspects = find_suspects(corpus, answering, matrices_of, strength)
        return LabelCheck(model=name, examples=examples, suspects=suspects)

    def places() -> dict[bytes, str]:
        if catalogue_entry(shared.data, task.name).generate:
            return {}
        return read_places(files_of(shared.data, task.scoring), job.corpus.columns.texts)

    found = _remembered(job.out / MARK / "label-check.json", [name, job.digests, job.metric], check)
    return _with_places(found, places) if found.examples else None


def _linear_model(job: ComparisonJob, name: str) -> tuple[Any, Any, Mapping[str, Any]]:
    """Return the examples that a model read, how it makes matrices of them, and its validation."""
    shared, corpus = job.recipe.shared, job.corpus
    if name not in job.recipe.models:
        outputs = len(getattr(corpus, "labels", ())) or 1
        validation = held_out_of(job.out, name).get("validation") or {}
        sample = corpus.sampled(shared.baseline_examples)
        return sample, functools.partial(TermMatrices, outputs=outputs), validation
    run = job.runs(name)[shared.seeds[0]]
    recipe = job.recipe.models[name]
    recipe = dataclasses.replace(recipe, pretrained=run.settings().get("pinned", recipe.pretrained))
    sample = job.recipe.task.as_read_by(recipe, corpus).sampled(
        recipe.options.get("probe_examples")
    )
    matrices_of = functools.partial(
        job.trainer.probing.matrices_of, job.trainer.probe(recipe), recipe
    )
    return sample, matrices_of, run.summary()["validation"]
