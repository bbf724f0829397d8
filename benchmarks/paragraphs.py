"""What splitting into sentences and the length cap do to a translator's BLEU and speed.

python benchmarks/paragraphs.py MODEL.keras

MODEL is a translator of `multi30k-en-de`. A paragraph is four lines of the test set.
"""

import argparse
import time
from pathlib import Path

import zoo  # isort: skip (it must come before TensorFlow)
import keras
import sacrebleu

from training.data.catalogue import fetch_data_set

LINES_PER_PARAGRAPH = 4
TIMED_LINES = 100
VARIANTS = {
    "neither": {"split_sentences": False, "cap_length": False},
    "cap": {"split_sentences": False, "cap_length": True},
    "both": {"split_sentences": None, "cap_length": True},
}


def as_paragraphs(lines: list[str]) -> list[str]:
    starts = range(0, len(lines), LINES_PER_PARAGRAPH)
    return [" ".join(lines[start : start + LINES_PER_PARAGRAPH]) for start in starts]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    trained = keras.saving.load_model(parser.parse_args().model, compile=False)
    files = fetch_data_set("multi30k-en-de")
    trained.plan_batches(zoo.data.read_parallel(*files["train"]), trained.BATCH_TOKENS)
    print(trained.options.trained_on)
    models = {}
    for name, options in VARIANTS.items():
        models[name] = zoo.Translator.from_config(trained.get_config() | options)
        models[name].set_weights(trained.get_weights())

    sources, references = map(list, zip(*zoo.data.read_parallel(*files["test"]), strict=True))
    test_sets = {
        "sentences": (sources, references),
        "paragraphs": (as_paragraphs(sources), as_paragraphs(references)),
    }
    for kind, (texts, expected) in test_sets.items():
        outputs = {name: model.translate(texts) for name, model in models.items()}
        for name, lines in outputs.items():
            bleu = sacrebleu.corpus_bleu(lines, [expected]).score
            changed = sum(new != old for new, old in zip(lines, outputs["neither"], strict=True))
            longest = max(len(line.split()) for line in lines)
            print(f"{kind}, {name}: BLEU {bleu:.2f}, {changed} changed, at most {longest} words")

    seconds = dict.fromkeys(models, 0.0)
    for text in sources[:TIMED_LINES]:
        for name, model in models.items():
            start = time.process_time()
            model.translate([text])
            seconds[name] += time.process_time() - start
    for name, spent in seconds.items():
        print(f"one sentence a call, {name}: {spent / seconds['neither']:.2f} × the processor time")
