"""A model's loss and metric on validation examples, while it trains."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from savedmodels.metrics.base import corpus_score, merit
from savedmodels.systems import TestSet
from savedmodels.tasks.forecast.windows import Windows, as_lines, as_values
from savedmodels.tasks.generate_images.references import References
from training.data.corpus import Corpus
from training.tasks.forecast.corpus import SeriesCorpus
from training.tasks.generate_images.corpus import ImageCorpus
from zoo_io.exports.by_length import call_by_length, call_in_batches
from zoo_io.tables.labelled import Example

MOST_VALIDATED = 2000
MOST_PASSAGES = 50

Validate = Callable[[], dict[str, float]]


def validation(model: Any, corpus: Corpus, tokens: int, metric: str) -> Validate:
    """On evenly spaced examples."""
    examples = corpus.valid
    if isinstance(corpus, ImageCorpus):
        return _painting(model, corpus.valid_set, tokens, metric)
    if isinstance(corpus, SeriesCorpus):
        lines = range(0, len(examples), math.ceil(len(examples) / MOST_VALIDATED))
        return _forecasting(model, corpus.valid_set.picked(lines), metric)
    if model.TASK == "language-model":
        return _predicting(model, examples, metric)
    examples = examples[:: math.ceil(len(examples) / MOST_VALIDATED)]
    if model.TASK in ("translate", "parse"):
        return _translating(model, examples, tokens, metric, bool(corpus.columns.sources))
    test = TestSet.for_task(model.TASK, "valid", examples)
    return lambda: ENCODER_TASKS[model.TASK](model, test, metric)


def _translating(
    model: Any, pairs: Sequence[Example], tokens: int, metric: str, several: bool
) -> Validate:
    """The metric is that of greedy output."""
    batches = model.batches_of(pairs, tokens)
    if several:
        whole: list[Any] = [(one[:-1], one[-1]) for one in pairs]
    else:
        cut = model.feed(tf.constant([source for source, _ in pairs]))["cut"].numpy()
        whole = [one for one, is_cut in zip(pairs, cut, strict=True) if not is_cut]

    def validate() -> dict[str, float]:
        loss = model.evaluate(batches.epoch(seed=0), verbose=0)
        if not math.isfinite(loss):  # The search has no meaning then.
            return {"loss": loss, "score": 0.0}
        outputs = model.generate([source for source, _ in whole], beam=1)
        score = corpus_score(metric, outputs, [one for _, one in whole], model.TASK)
        return {"loss": loss, "score": score}

    return validate


def _predicting(model: Any, lines: Sequence[Example], metric: str) -> Validate:
    passages = TestSet.for_task(model.TASK, "valid", lines).sources
    passages = passages[:: math.ceil(len(passages) / MOST_PASSAGES)]
    texts = [model.opening + passage for passage in passages]
    tokens = int(tf.size(model.stream(tf.constant(texts)))) - len(texts)

    def validate() -> dict[str, float]:
        log_probs = model.score(texts)
        score = corpus_score(metric, list(map(str, log_probs)), passages, model.TASK)
        return {"loss": -sum(log_probs) / tokens, "score": score, "merit": merit(metric, score)}

    return validate


def _forecasting(model: Any, windows: Windows, metric: str) -> Validate:
    """The loss is that of whole forecasts, in deviations."""
    history, truth = windows.histories(model.options.history), as_values(windows.references)

    def validate() -> dict[str, float]:
        found = call_in_batches(model.serving.forecast_float64, {"history": history})["forecast"]
        score = corpus_score(metric, as_lines(found), windows.references, model.TASK)
        loss = float(np.mean(np.abs(found - truth) / model.deviation))
        return {"loss": loss, "score": score, "merit": merit(metric, score)}

    return validate


def _painting(model: Any, test: References, tokens: int, metric: str) -> Validate:
    """The loss is the discriminator's."""
    batches = model.plan_batches(test.real.pixels, tokens)

    def validate() -> dict[str, float]:
        loss = model.evaluate(batches.epoch(0), verbose=0, return_dict=True)["discriminator_loss"]
        lines = test.judge.lines(model.generate(test.seeds))
        score = corpus_score(metric, lines, test.references, model.TASK)
        return {"loss": loss, "score": score, "merit": merit(metric, score)}

    return validate


def _classifying(model: Any, test: TestSet, metric: str) -> dict[str, float]:
    found = call_by_length(model.signatures()["serving_default"].function, *test.columns)
    loss = _loss([one["probabilities"] for one in found], test.references, model.labels)
    labels = [one["label"].decode() for one in found]
    return {"loss": loss, "score": corpus_score(metric, labels, test.references, "classify")}


def _tagging(model: Any, test: TestSet, metric: str) -> dict[str, float]:
    found = model.probabilities(test.sources)
    loss = _loss(np.concatenate(found), " ".join(test.references).split(), model.labels)
    tags = [" ".join(model.labels[best] for best in one.argmax(axis=1)) for one in found]
    return {"loss": loss, "score": corpus_score(metric, tags, test.references, "tag")}


def _guessing(model: Any, test: TestSet, metric: str) -> dict[str, float]:
    found = model.masked_score(test.sources)
    count = max(found["count"], 1)
    return {"loss": found["loss"] / count, "score": 100 * found["correct"] / count}


def _loss(probabilities: Any, right: Sequence[str], labels: Sequence[str]) -> float:
    """The cross-entropy where the right label is one that the model has."""
    place = {label: number for number, label in enumerate(labels)}
    given = [row[place[one]] for row, one in zip(probabilities, right, strict=True) if one in place]
    return float(-np.log(np.maximum(given, 1e-30)).sum() / max(len(given), 1))


ENCODER_TASKS = {"classify": _classifying, "tag": _tagging, "pretrain": _guessing}
