"""What attention gains on the shortest and the longest third of a test set.

python benchmarks/long_sentences.py OUT

OUT is that of `zoo compare multi30k` or of `zoo compare attention-kinds`.
"""

import argparse
from pathlib import Path

from savedmodels.tasks.registry import SCORING

import zoo  # isort: skip (it must come before TensorFlow)
import numpy as np

from savedmodels.stats.significance import bootstrap, interval
from training.data.catalogue import fetch_data_set

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out, bleu = parser.parse_args().out, SCORING["translate"].scorers(())["bleu"]
    sources, references = zip(
        *zoo.data.read_parallel(*fetch_data_set("multi30k-en-de")["test"]), strict=True
    )
    statistics = [
        bleu.statistics(
            list(zoo.data.read_lines(next(out.glob(f"predictions/{name}/*.txt")))), references
        )
        for name in ("additive", "no*")  # no-attention, or none
    ]
    words = np.array([len(source.split()) for source in sources])
    short, _, long = np.array_split(np.argsort(words, kind="stable"), 3)
    gains = []
    for lines in (short, long):
        own, other = (bootstrap(bleu, one[lines]) for one in statistics)
        gains.append((own.score - other.score, own.resampled - other.resampled))
        span = f"{words[lines].min()} to {words[lines].max()} words"
        print(
            f"{span}: {other.score:.1f} -> {own.score:.1f}, gain",
            np.round(interval(gains[-1][1]), 1),
        )
    # The thirds are independent, so their draws must not pair up.
    more = gains[1][1] - np.random.default_rng(0).permutation(gains[0][1])
    print(f"long minus short: {gains[1][0] - gains[0][0]:.1f} {np.round(interval(more), 1)}")
