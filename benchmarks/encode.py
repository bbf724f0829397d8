"""A classifier's exports against Transformers' encoder in PyTorch and ONNX Runtime.

python benchmarks/encode.py [--model NAME] [--texts 400] [--only WORK...] [--forms FORM...]
                            [--peers PEER...] [--rounds 3] [--json]

Each reads questions of Banking77's test set, tokenising included. The zoo's classifier has its
default pooling and 77 labels. A peer only averages the last states, and has no head to compute.
"""

import tempfile
from pathlib import Path
from typing import Any

from training.data.loading import load_corpus

import zoo  # isort: skip (it must come before TensorFlow)
import numpy as np
import race
from race import Contestant

from training.recipe.schema import Data

WORKS = {
    "batches": {"batch": [8, 32], "parallel": ["ops", "batches"]},
    "single": {"batch": [1], "parallel": ["ops", "none"]},
}
PEERS = {
    "pytorch": {"runtime": ["pytorch"]},
    "onnx-float32": {"runtime": ["onnx"], "precision": ["float32"]},
    "onnx-int8": {"runtime": ["onnx"], "precision": ["int8"]},
}


def measure(work: str, model: zoo.Classifier, texts: list[str], given: Any) -> list[race.Run]:
    choices = WORKS[work]
    peers = [
        Contestant(f"peer {name}", "encode_transformers.py", "transformers", choices | PEERS[name])
        for name in given.peers
    ]
    with tempfile.TemporaryDirectory() as folder:
        own = {"batch": [32], "parallel": ["batches"]} if work == "batches" else choices
        ours = race.exports(model, Path(folder), given.forms, **own)
        job = {"model": given.model, "folder": folder}
        job |= {"output": "probabilities", "items": texts, "first": texts[:1]}
        runs = race.race(ours + peers, job, given.rounds)
    tokens = int(model.tokenized(texts)["ids"].row_lengths().numpy().sum())
    operations = 2.0 * tokens * sum(map(race.matrix_weights, model.encoder.blocks))
    rows, expected = race.summarize(work, runs, len(texts), operations), model.probabilities(texts)
    for row, contestant in zip(rows, ours, strict=False):
        gaps = runs[contestant.name][0]["outputs"] - expected
        row["checks"] = {"largest difference from Keras": np.abs(gaps).max()}
    return rows


if __name__ == "__main__":
    parser = race.arguments(__doc__, list(WORKS), forms=True)
    parser.add_argument("--model", default="google-bert/bert-base-uncased")
    parser.add_argument("--texts", type=int, default=400)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    given = parser.parse_args()
    questions = load_corpus(Data(name="banking77"), "classify").tests[0].sources
    texts = list(questions[:: len(questions) // given.texts][: given.texts])
    model = zoo.Classifier(zoo.Encoder.from_pretrained(given.model), labels=range(77))
    rows = [row for work in given.only for row in measure(work, model, texts, given)]
    race.report(rows, "texts", given.json)
