"""Beam search from a SavedModel against CTranslate2, on the same weights and sentences.

python benchmarks/decode.py MODEL.keras [--only WORK...] [--forms FORM...] [--rounds 3] [--json]
                            [--student STUDENT.keras]

MODEL is a Transformer trained on Multi30k with tied BPE embeddings, such as that of `zoo train
multi30k`; it translates the 2016 test set. `base` has random weights and writes 20 tokens.
STUDENT, such as that of `multi30k-fast`, is set against MODEL in CTranslate2.
"""

import tempfile
from pathlib import Path
from typing import Any

from training.data.loading import load_corpus

import zoo  # isort: skip (it must come before TensorFlow)
import keras
import numpy as np
import race
import sacrebleu
from race import Contestant

from training.recipe.schema import Data
from zoo_io.exports.by_length import BATCH_SIZE

# Each work's number of sentences, and the batch sizes that are tried.
WORKS = {
    "tiny": (1000, [32, 128]),
    "tiny, one at a time": (100, [1]),
    "base": (64, [32]),
    "student": (1000, [32, 128]),
}


def random_base(pairs: Any) -> zoo.Translator:
    keras.utils.set_random_seed(0)
    sides = zoo.TransformerEncoder(preset="base"), zoo.TransformerDecoder(preset="base")
    model = zoo.Translator(*sides, zoo.text.learn_bpe(pairs, size=32_000), max_length=21)
    noise = np.random.default_rng(0)  # Some matrices start at zero, and would check nothing.
    model.set_weights([one + noise.normal(0, 0.01, one.shape) for one in model.get_weights()])
    return model


def prepare(model: zoo.Translator, folder: Path, name: str = "ctranslate2") -> dict[str, Any]:
    """Write the model for CTranslate2, which rounds it to int8 itself, and describe it."""
    model.export(folder / name, format="ctranslate2")
    return {"converted": name, "beam": model.options.beam, "max_length": model.max_length}


def count_operations(model: zoo.Translator, sources: list[str], written: list[str]) -> float:
    """Two for each matrix weight and token; a hypothesis is taken to be as long as the best."""
    read, wrote = np.count_nonzero(model.source_ids(sources)), model.target_ids(written)
    keys = 2 * model.decoder.options.layers * model.decoder.options.width**2
    each_step = race.matrix_weights(model.decoder) - keys + np.prod(model.head.table.shape)
    steps = model.options.beam * np.count_nonzero(wrote)
    return 2.0 * ((race.matrix_weights(model.encoder) + keys) * read + each_step * steps)


def measure(work: str, model: zoo.Translator, corpus: Any, given: Any) -> list[race.Run]:
    count, batches = WORKS[work]
    sources, references = corpus.tests[0].sources[:count], corpus.tests[0].references[:count]
    parallel = "none" if batches == [1] else "batches"
    choices = {"batch": batches, "parallel": ["ops", parallel]}
    # It prefers MKL on Intel's processors, and can be told to on the others.
    libraries = {"mkl": [True] if "Intel" in race.processor() else [True, False]}

    def peer(name: str, settings: dict[str, Any]) -> Contestant:
        own = choices | libraries | {key: [value] for key, value in settings.items()}
        return Contestant(f"CTranslate2 {name}", "decode_ctranslate2.py", "ctranslate2", own)

    with tempfile.TemporaryDirectory() as folder:
        job = {"folder": folder, "output": "text", "items": sources, "first": sources[:1]}
        job |= prepare(model, Path(folder))
        peers = [peer(precision, {"precision": precision}) for precision in ("float32", "int8")]
        if work == "student":
            model = keras.saving.load_model(given.student, compile=False)
            taught = prepare(model, Path(folder), "student") | {"precision": "int8"}
            peers = [peers[1], peer("student", taught)]
        batch = min(BATCH_SIZE, count // race.CORES)  # As in `zoo predict`, if each core gets one.
        own = choices if batches == [1] else {"batch": [batch], "parallel": [parallel]}
        ours = race.exports(model, Path(folder), given.forms, **own)
        runs = race.race(ours + peers, job, given.rounds)
        written = runs[ours[0].name][0]["outputs"]
        rows = race.summarize(work, runs, count, count_operations(model, sources, written))
        for row, (first, *_) in zip(rows, runs.values(), strict=True):
            row["checks"] = {
                "characters a line": np.mean([len(line) for line in first["outputs"]]),
                f"share of lines equal to {ours[0].name}": np.equal(
                    first["outputs"], written
                ).mean(),
            }
            if work != "base":
                row["checks"]["BLEU"] = sacrebleu.corpus_bleu(first["outputs"], [references]).score
        if work.startswith("tiny"):
            # The two end a beam and penalise length differently, but a greedy search is the same.
            greedy = {"beam": 1, "batch": 64, "parallel": "ops", "precision": "float32", "mkl": 1}
            same = np.equal(model.translate(sources, beam=1), peers[0].run(job | greedy)["outputs"])
            rows[len(ours)]["checks"]["share of greedy outputs equal to ours"] = same.mean()
    return rows


if __name__ == "__main__":
    parser = race.arguments(__doc__, list(WORKS), forms=True)
    parser.add_argument("model")
    parser.add_argument("--student")
    given, corpus, rows = (
        parser.parse_args(),
        load_corpus(Data(name="multi30k-en-de"), "translate"),
        [],
    )
    for work in given.only:
        if work == "student" and not given.student:
            continue
        if work == "base":
            model = random_base(corpus.train)
        else:
            model = keras.saving.load_model(given.model, compile=False)
        rows += measure(work, model, corpus, given)
    race.report(rows, "sentences", given.json)
