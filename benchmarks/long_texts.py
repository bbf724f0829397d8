"""Compare classifiers, with default settings, on documents whose evidence lies after token 256.

python benchmarks/long_texts.py BANKING77_TRAIN.csv WIKITEXT2_VALID.txt OUT [--epochs 2]

Each document is 13 to 26 sentences of Wikipedia, among which one customer's question gives the
label, one of four. No question that is tested on occurs in training.
"""

import argparse
import csv
import random
from pathlib import Path

import zoo  # isort: skip (it must come before TensorFlow)
import training

LABELS = ("card_arrival", "exchange_rate", "pin_blocked", "top_up_failed")
DOCUMENTS = {"train": 800, "valid": 40, "test": 200}
QUESTIONS = {"train": (0, 1, 2, 3, 4, 5, 6), "valid": (7,), "test": (8, 9)}  # of every ten
MODELS = {
    "gru": {"architecture": "rnn", "cell": "gru"},
    "transformer": {"architecture": "transformer", "preset": "tiny"},
    "bert-tiny": {"pretrained": "google/bert_uncased_L-2_H-128_A-2"},
}


def write_documents(questions: Path, wikipedia: Path, folder: Path) -> dict[str, str]:
    """Write a table for each part of the data, and return their paths."""
    labelled = zoo.data.read_labelled(questions, label="category")
    sentences = [part for line in zoo.data.read_lines(wikipedia) for part in line.split(" . ")]
    filler = [f"{part.strip()} ." for part in sentences if 100 < len(part) < 200]
    chance = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    for part, count in DOCUMENTS.items():
        own = [row for number, row in enumerate(labelled) if number % 10 in QUESTIONS[part]]
        with (folder / f"{part}.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(["text", "label"])
            for label in LABELS * (count // len(LABELS)):
                question = chance.choice([text for text, its_label in own if its_label == label])
                before = chance.sample(filler, chance.randint(13, 20))
                after = chance.sample(filler, chance.randint(0, 6))
                table.writerow([" ".join([*before, question, *after]), label])
    return {part: str(folder / f"{part}.csv") for part in DOCUMENTS}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("questions", "wikipedia", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--epochs", type=float, default=2)
    arguments = parser.parse_args()
    recipe = {
        "task": "classify",
        "data": write_documents(arguments.questions, arguments.wikipedia, arguments.out / "data"),
        "metric": "accuracy",
        "budget": {"epochs": arguments.epochs},
        "models": {name: MODELS[name] for name in arguments.models},
    }
    print(training.compare(recipe, arguments.out / "comparison"))
