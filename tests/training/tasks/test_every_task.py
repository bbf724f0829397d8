"""One contract for every registered task: draft, train, export, score, report, predict, serve."""

import asyncio
import itertools
import json
import math
from typing import NamedTuple

import numpy as np
import pytest
from aiohttp import test_utils
from PIL import Image

import training
from savedmodels.serving.app import Server
from savedmodels.tasks.registry import SCORING
from training.tasks.registry import TRAINING

WORDS = ["red", "green", "blue", "small", "large", "round"]
SENTENCES = [" ".join(words) for words in itertools.permutations(WORDS, 3)]
SIZES = {"red": 1.5, "green": 2.25, "blue": 3.0, "small": 0.1, "large": 9.9, "round": 5.0}


class Sample(NamedTuple):
    """A user's files for a task, and what they would ask of its export."""

    file: str
    content: str | None  # None for a folder of images
    lines: str | None = "red blue small\n"  # to predict; None for the file itself
    instance: object = "red blue small"  # to serve
    named: bool = False  # whether `zoo init` must be told the task


def table(header, answer):
    return "\n".join([header, *(f"{text},{answer(text.split())}" for text in SENTENCES)])


def tagged(text):
    return "".join(f"{word}\t{'B-COLOUR' if word in WORDS[:3] else 'O'}\n" for word in text.split())


SAMPLES = {
    "translate": Sample("a.csv", table("source,target", lambda words: " ".join(words * 2).upper())),
    "classify": Sample("a.csv", table("text,label", lambda words: words[0])),
    "tag": Sample("a.iob", "\n".join(map(tagged, SENTENCES))),
    "pretrain": Sample("a.txt", "\n".join(SENTENCES), "red [MASK] small\n", named=True),
    "language-model": Sample("a.txt", "\n".join(SENTENCES)),
    "parse": Sample(
        "a.tree",
        "\n".join("(S (NP (A {}) (A {})) (N {}))".format(*text.split()) for text in SENTENCES),
    ),
    "forecast": Sample(
        "a.csv",
        "\n".join(["step,sales", *(f"{step},{step * 7 % 31}.5" for step in range(150))]),
        lines=None,
        instance=[[float(step)] for step in range(30)],
    ),
    "generate-images": Sample("images", None, "7\n", 7),
    "answer": Sample(
        "a.csv",
        table("context,question,answer", lambda words: f"what follows {words[0]} here,{words[1]}"),
        "what follows red here\tred blue small\n",
        {"question": "what follows red here", "context": "red blue small"},
    ),
    "summarize": Sample(
        "a.csv",
        "\n".join(
            ["text,summary", *(f"{text}. {text[::-1]}. {text}.,{text}" for text in SENTENCES)]
        ),
    ),
    "regress": Sample(
        "a.csv",
        table("text,score", lambda words: SIZES[words[0]] * SIZES[words[1]] + SIZES[words[2]]),
    ),
    "multi-label": Sample(
        "a.csv",
        table("text,labels", lambda words: ";".join(word for word in words if word in WORDS[:3])),
    ),
}


def write_images(folder):
    chance = np.random.default_rng(0)
    folder.mkdir()
    for number in range(130):
        Image.fromarray(chance.integers(256, size=[8, 8], dtype=np.uint8)).save(
            folder / f"{number}.png"
        )


async def served(savedmodel, instance):
    async with test_utils.TestClient(
        test_utils.TestServer(Server([savedmodel]).application())
    ) as client:
        response = await client.post(
            f"/v1/models/{savedmodel.name}:predict", json={"instances": [instance]}
        )
        return response.status, await response.json()


# One task stays among the quick tests, so that those train, export and compare something.
@pytest.mark.parametrize(
    "task",
    [pytest.param(name, marks=[pytest.mark.slow] * (name != "classify")) for name in TRAINING],
)
def test_a_task_goes_from_a_users_file_to_a_served_model(task, tmp_path, draft, predict):
    sample, out = SAMPLES[task], tmp_path / "out"
    path = tmp_path / sample.file
    write_images(path) if sample.content is None else path.write_text(sample.content)
    recipe = draft(path, task if sample.named else None)
    assert recipe["task"] == task

    name = (
        "gru"
        if recipe["models"] == "auto" or "gru" in recipe["models"]
        else next(iter(recipe["models"]))
    )
    scoring = SCORING[task]
    brief = {
        "budget.steps": 2,
        "training.validations": 1,
        "training.precision": "float32",
        "folds": 0,
    }
    results = training.compare(recipe, out, overrides=brief, only=[name])
    baselines = [row.model for row in results.rows[1:]]
    assert results.rows[0].model == name and set(baselines) <= set(scoring.baselines)
    assert bool(baselines) == bool(scoring.baselines)
    for row in results.rows:
        assert row.status == "ok" and all(map(math.isfinite, row.scores.values()))
    report = (out / "report.html").read_text(encoding="utf-8")
    assert scoring.metric(results.metric).label in report and results.ship["test"]

    (point,) = json.loads((out / f"runs/{name}/seed-1/summary.json").read_text())["curve"]
    assert point["merit"] == scoring.metric(results.metric).scale.direction * point["score"]

    savedmodel = out / "savedmodels" / name
    if sample.lines is not None:
        (path := tmp_path / "input.txt").write_text(sample.lines)
    assert predict(savedmodel, path).endswith("\n")
    status, answer = asyncio.run(served(savedmodel, sample.instance))
    assert (status, len(answer["predictions"])) == (200, 1)
