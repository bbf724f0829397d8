"""Running an export over a test set."""

import collections
import dataclasses
import functools
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from savedmodels.metrics.base import MASK_SEED
from savedmodels.runtime.exported import Exported
from savedmodels.systems import (
    ATTENTION_EXAMPLES,
    LONGEST_DOCUMENT,
    SHOWN_IMAGES,
    Form,
    Output,
    SourcedSet,
    System,
    TestSet,
)
from savedmodels.tasks.forecast.running import attention_on_windows, forecast_windows
from savedmodels.tasks.forecast.windows import Windows
from savedmodels.tasks.generate_images.references import References
from savedmodels.tasks.spelling import labels_like, tags_like
from zoo_io.exports.attention_maps import AttentionMaps

TIMED_SECONDS, MOST_PASSES = 1.0, 10
CHUNK_LINES = 4096  # the most lines whose raw outputs are held at once

log = logging.getLogger(__name__)


def run_system(system: System, tests: Sequence[TestSet]) -> list[Output]:
    """Return the system's output for each test set."""
    if system.savedmodel is None:
        return [Output(system.lines or [])]
    log.info(f"Scoring {system.name}" + ("" if system.chosen else f", seed {system.seed}"))
    model = Exported(system.savedmodel)
    answer, outputs = ANSWERS[model.task], []
    named = [model.description.get(key) for key in Form._fields]  # Older exports have no digest.
    for test in tests:
        if isinstance(test, SourcedSet):
            test = dataclasses.replace(test, kinds=model.sources)
        reads_all = model.task == "language-model"
        cut = 0 if reads_all else model.warn_of_cuts(test.columns, test.name)
        # Not timed: the first call optimises the graph, and XLA compiles for each new shape.
        answer(model, test if model.description.get("needs_xla") else test.picked([0]))
        output, seconds = _timed(functools.partial(answer, model, test))
        if isinstance(test, References) and output.images is not None:
            output = Output(test.judge.lines(output.images), images=output.images[:SHOWN_IMAGES])
        outputs.append(
            dataclasses.replace(
                output,
                sentences_per_second=len(test.sources) / seconds,
                parameters=model.description["parameters"],
                megabytes=model.megabytes,
                form=None if None in named else Form._make(named),
                cut=cut,
                **_to_show(model, test),
            )
        )
    return outputs


def _to_show(model: Exported, test: TestSet) -> dict[str, Any]:
    """Return the fields of an `Output` that only the report shows, and that are not timed."""
    if isinstance(test, References):
        seeds = test.seeds[:ATTENTION_EXAMPLES]
        found = model.run("attention", seed=seeds) if model.offers("attention") else {}
        return {"attention": AttentionMaps.from_signature(found)}
    if isinstance(test, Windows):
        return {"attention": attention_on_windows(model, test)}
    if model.task == "language-model":
        prompts = test.prompts()
        return {
            "continuations": model.texts("text", prompts),
            "attention": model.attention(prompts),
        }
    if model.reads_sentences:
        lines = test.attention_lines(LONGEST_DOCUMENT)
        shown = zip(lines, model.attention(*test.picked(lines).columns), strict=True)
        return {"documents": [(line, maps["encoder"]) for line, maps in shown]}
    aligned = test.links is not None and model.offers("align")
    return {
        "attention": model.attention(*test.picked(test.attention_lines()).columns),
        "links": model.links(test.sources, test.references) if aligned else None,
    }


def _timed(run: Callable[[], Output]) -> tuple[Output, float]:
    """A short pass is mostly noise, so it is repeated, and the fastest counts."""
    passes: list[float] = []
    while sum(passes) < TIMED_SECONDS and len(passes) < MOST_PASSES:
        started = time.perf_counter()
        output = run()
        passes.append(time.perf_counter() - started)
    return output, min(passes)


def _serve(model: Exported, test: TestSet) -> Iterator[dict[str, Any]]:
    """Yield `serving_default`'s outputs for each example.

    They can be large, such as a probability for each of 10,000 labels, so they come in chunks.
    """
    for start in range(0, len(test.sources), CHUNK_LINES):
        chunk = [column[start : start + CHUNK_LINES] for column in test.columns]
        yield from model.call("serving_default", *chunk)


def _translate(model: Exported, test: TestSet) -> Output:
    return Output([outputs["text"].decode() for outputs in _serve(model, test)])


def _tag(model: Exported, test: TestSet) -> Output:
    tags = [outputs["tags"].decode() for outputs in _serve(model, test)]
    return Output(tags_like(tags, test.references, model.description["labels"]))


def _classify(model: Exported, test: TestSet) -> Output:
    answers, confidence = [], []
    for outputs in _serve(model, test):
        answers.append(outputs["label"].decode())
        confidence.append(outputs["probabilities"].max())
    labels = labels_like(answers, test.references, model.description["labels"])
    return Output(labels, confidence=np.array(confidence))


def _guess_masked(model: Exported, test: TestSet) -> Output:
    """Four counts a line: right guesses, masked tokens, the commonest piece, and all pieces."""
    special = set(model.description["never_masked"])
    tokenized = model.call("tokenize", test.sources)
    pieces = [[one for one in line["ids"].tolist() if one not in special] for line in tokenized]
    counts = collections.Counter(one for line in pieces for one in line)
    commonest = max(counts, key=counts.__getitem__, default=-1)
    found = zip(model.call("masked_score", test.sources, seed=MASK_SEED), pieces, strict=True)
    return Output(
        [
            f"{one['correct']}\t{one['count']}\t{ids.count(commonest)}\t{len(ids)}"
            for one, ids in found
        ]
    )


def _score_passages(model: Exported, test: TestSet) -> Output:
    """Three figures a passage: its log-probability, its tokens, and the unknown ones of those."""
    found = model.call("score", [model.description["opening"] + one for one in test.sources])
    return Output([f"{one['score']:.4f}\t{one['length']}\t{one['unknown']}" for one in found])


def _paint(model: Exported, test: References) -> Output:
    return Output([], images=model.run("serving_default", seed=test.seeds)["image"])


ANSWERS: dict[str, Callable[[Exported, Any], Output]] = {
    "translate": _translate,
    "classify": _classify,
    "tag": _tag,
    "pretrain": _guess_masked,
    "language-model": _score_passages,
    "parse": _translate,
    "forecast": forecast_windows,
    "generate-images": _paint,
}
