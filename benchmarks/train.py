"""Training tokens a second against PyTorch and OpenNMT-tf: the same batches, shapes and Adam.

python benchmarks/train.py [--only WORK...] [--steps 40] [--rounds 3] [--no-compile] [--json]

Batches have 1,500 tokens of Multi30k in 4,000 pieces, with dropout and label smoothing of 0.1.
Their second pass is timed, since oneDNN prepares each new shape once, for every contestant.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from training.data.loading import load_corpus

import zoo  # isort: skip (it must come before TensorFlow)
import numpy as np
import race
from race import Contestant

from training.recipe.schema import Data
from zoo.precision import has_bfloat16
from zoo.registry import DECODERS, ENCODERS

WORKS = {
    "transformer-128": dict(architecture="transformer", width=128, layers=[3, 2]),
    "transformer-256": dict(architecture="transformer", width=256, layers=[3, 3]),
    "lstm": dict(architecture="rnn", width=256, layers=[1, 1]),
}
PRECISIONS = {"precision": ["float32", "bfloat16"] if has_bfloat16() else ["float32"]}


def contestants(try_compiling: bool) -> list[Contestant]:
    compiled = {"compiled": [False, True] if try_compiling else [False]}
    return [
        Contestant("zoo", "train_zoo.py", None, PRECISIONS),
        Contestant("PyTorch", "train_pytorch.py", "pytorch", PRECISIONS | compiled),
        Contestant("OpenNMT-tf", "train_opennmt.py", "opennmt", PRECISIONS),
    ]


def make_model(shape: dict[str, Any], tokenizer: zoo.text.Tokenizer) -> zoo.Translator:
    name, width, (reading, writing) = shape["architecture"], shape["width"], shape["layers"]
    own = {"embedding_width": width} if name == "rnn" else {"feed_forward": 4 * width}
    both = dict(own, width=width, dropout=0.1)
    attention = {"attention": "bilinear"} if name == "rnn" else {}
    encoder = ENCODERS[name](layers=reading, **both)
    return zoo.Translator(encoder, DECODERS[name](layers=writing, **both, **attention), tokenizer)


def measure(work: str, pairs: Any, tokenizer: Any, given: argparse.Namespace) -> list[race.Run]:
    model = make_model(WORKS[work], tokenizer)
    batches = list(model.batches(pairs).take(given.steps).as_numpy_iterator())
    numbers = list(range(len(batches)))
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.keras"))
        named = {f"{side}{n}": ids for n in numbers for side, ids in batches[n].items()}
        np.savez(Path(folder, "batches.npz"), **named)
        job = {**WORKS[work], "folder": folder, "pieces": tokenizer.size}
        job |= {"start_id": tokenizer.start_id, "first": numbers[:1], "items": numbers}
        runs = race.race(contestants(given.compile), job, given.rounds)

    read, wrote = (
        sum(np.count_nonzero(batch[side]) for batch in batches) for side in ("source", "target")
    )
    writing = race.matrix_weights(model.decoder) + np.prod(model.head.table.shape)
    operations = 6.0 * (race.matrix_weights(model.encoder) * read + writing * wrote)
    rows = race.summarize(work, runs, wrote, operations)
    for row, (first, *_) in zip(rows, runs.values(), strict=True):
        row["checks"] = {"mean loss": np.mean(first["outputs"])}
    return rows


if __name__ == "__main__":
    parser = race.arguments(__doc__, list(WORKS))
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction, default=True)
    given, pairs = parser.parse_args(), load_corpus(Data(name="multi30k-en-de"), "translate").train
    tokenizer, rows = zoo.text.learn_bpe(pairs, size=4000), []
    for work in given.only:
        rows += measure(work, pairs, tokenizer, given)
    race.report(rows, "target tokens", given.json)
