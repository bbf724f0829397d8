"""Time and peak memory of `zoo predict` on one line, for each export over those for the first.

python benchmarks/first_answer.py EXPORT EXPORT... [--rounds 3]
"""

import argparse

import numpy as np
from predict import seconds_and_gib

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    given, line = parser.parse_args(), ["My card has not arrived."]
    rounds = [[seconds_and_gib(path, line) for path in given.exports] for _ in range(given.rounds)]
    medians = np.median(rounds, axis=0)
    for path, own in zip(given.exports, medians, strict=True):
        print("{}: {:.2f} s, {:.2f} GiB; {:.2f}×, {:.2f}×".format(path, *own, *own / medians[0]))
