"""Fine-tuning a sentence encoder on Banking77, against Transformers on PyTorch.

python benchmarks/fine_tuning_speed.py [--model NAME] [--examples 1540] [--epochs 3]
                                       [--only WORK...] [--rounds 3] [--json]

Both put a new head on the normalised mean of the states, and train with AdamW at the same rates
and schedule, on batches of about 512 tokens that are sorted by length. The time is that of all
epochs, tokenising included, after a few steps that trace the graph. Accuracy is on validation data.
"""

from typing import Any

from training.data.loading import load_corpus

import zoo  # isort: skip (it must come before TensorFlow)
import numpy as np
import race
from race import Contestant

from training.recipe.schema import Data
from training.tasks.base import evenly_spaced
from zoo.optimizers.fused_adam import FRESH_FACTOR
from zoo.precision import has_bfloat16
from zoo_io.defaults import FINE_TUNING_TOKENS

WORKS = {
    "nothing-frozen": {"freeze_embeddings": False, "freeze_layers": 0},
    "embeddings-frozen": {"freeze_embeddings": True, "freeze_layers": 0},
    "three-layers-frozen": {"freeze_embeddings": True, "freeze_layers": 3},
}
RATE, VALIDATED = 1e-4, 500


def measure(work: str, corpus: Any, given: Any) -> list[race.Run]:
    examples = evenly_spaced(list(corpus.train), given.examples)
    texts, right = zip(*evenly_spaced(corpus.valid, VALIDATED), strict=True)
    labels = sorted({label for _, label in corpus.train})
    job = {"model": given.model, "frozen": WORKS[work], "labels": labels, "epochs": given.epochs}
    job |= {"rate": RATE, "head_rate": RATE * FRESH_FACTOR, "tokens": FINE_TUNING_TOKENS}
    job |= {"items": examples, "first": examples[:8], "warm": examples[::20], "asked": texts}
    choices = {"precision": ["float32", *["bfloat16"] * has_bfloat16()]}
    contestants = [
        Contestant("zoo", "fine_tune_zoo.py", None, choices),
        Contestant("Transformers", "fine_tune_transformers.py", "transformers", choices),
    ]
    runs = race.race(contestants, job, given.rounds)
    model = zoo.Classifier(zoo.Encoder.from_pretrained(given.model), labels=labels)
    tokens = np.sum(model.tokenized([text for text, _ in examples])["ids"].row_lengths())
    weights = list(map(race.matrix_weights, model.encoder.blocks))
    each = 2.0 * sum(weights) + 4.0 * sum(weights[WORKS[work]["freeze_layers"] :])
    rows = race.summarize(work, runs, given.epochs * len(examples), each * tokens * given.epochs)
    for row, own in zip(rows, runs.values(), strict=True):
        row["checks"] = {"accuracy": 100 * np.equal([run["outputs"] for run in own], right).mean()}
    return rows


if __name__ == "__main__":
    parser = race.arguments(__doc__, list(WORKS))
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--examples", type=int, default=1540)
    parser.add_argument("--epochs", type=int, default=3)
    given, corpus = parser.parse_args(), load_corpus(Data(name="banking77"), "classify")
    rows = [row for work in given.only for row in measure(work, corpus, given)]
    race.report(rows, "examples", given.json)
