"""BERT-base from a SavedModel against Transformers and ONNX Runtime, tokenising included.

python benchmarks/encode.py [--model NAME] [--sentences 400] [--forms FORM...] [--rounds 3] [--json]

Each embeds sentences of SST-2's development set, as the mean of their last states.
"""

import tempfile
from pathlib import Path

from training.data.loading import load_corpus

import zoo  # isort: skip (it must come before TensorFlow)
import numpy as np
import race
from race import Contestant

from training.recipe.schema import Data

CHOICES = {"batch": [8, 32], "parallel": ["ops", "batches"]}


def peer(name: str, **fixed: str) -> Contestant:
    choices = CHOICES | {key: [value] for key, value in fixed.items()}
    return Contestant(name, "encode_transformers.py", "transformers", choices)


PEERS = [
    peer("Transformers float32", runtime="pytorch"),
    peer("ONNX Runtime float32", runtime="onnx", precision="float32"),
    peer("ONNX Runtime int8", runtime="onnx", precision="int8"),
]


def measure(name: str, count: int, forms: list[str], rounds: int) -> list[race.Run]:
    sentences = load_corpus(Data(name="sst2"), "classify").tests[0].sources
    texts, model = sentences[:count], zoo.TextEmbedder(zoo.Encoder.from_pretrained(name))
    with tempfile.TemporaryDirectory() as folder:
        ours = race.exports(
            model, Path(folder), forms, batch=CHOICES["batch"], parallel=["batches"]
        )
        job = {"model": name, "folder": folder}
        job |= {"output": "embedding", "items": texts, "first": texts[:1]}
        runs = race.race(ours + PEERS, job, rounds)
    tokens = int(model.tokenized(texts)["ids"].row_lengths().numpy().sum())
    operations = 2.0 * tokens * sum(map(race.matrix_weights, model.encoder.blocks))
    rows = race.summarize(name, runs, len(texts), operations)
    for row, (first, *_) in zip(rows, runs.values(), strict=True):
        gaps = np.subtract(first["outputs"], runs[ours[0].name][0]["outputs"])
        row["checks"] = {"largest difference from ours": np.abs(gaps).max()}
    return rows


if __name__ == "__main__":
    parser = race.arguments(__doc__, forms=True)
    parser.add_argument("--model", default="google-bert/bert-base-uncased")
    parser.add_argument("--sentences", type=int, default=400)
    given = parser.parse_args()
    rows = measure(given.model, given.sentences, given.forms, given.rounds)
    race.report(rows, "sentences", given.json)
