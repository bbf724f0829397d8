"""How often the verdict names a winner among four simulated systems: equal ones, and some ahead.

python benchmarks/verdicts.py [--comparisons 1000]

A run's score is its mean over 200 examples. It has the example's difficulty, the system's luck
with that example, the seed's luck with it, and the seed's luck on all alike.
"""

import argparse

import zoo  # noqa: F401  # isort: skip (it must come before TensorFlow)
import numpy as np

from savedmodels.comparing import compare
from savedmodels.label_metrics import Accuracy
from savedmodels.results import Comparison
from savedmodels.significance import RESAMPLES, Estimate
from savedmodels.verdict import is_clear

EXAMPLES, SYSTEMS = 200, "abcd"
GAPS = [0, 0, 0, 0], [10, 10, 0, 0], [4, 0, 0, 0]


def outcomes(count: int, seeds: int, seed_noise: float, gaps: list[int]) -> tuple[float, float]:
    """The shares in which a winner is named, and in which a pair is clear.

    `gaps` are in standard errors of a difference. If `a` alone is ahead, only it counts as the
    winner, and only its pair with `b`. Otherwise only pairs of equals count.
    """
    chance, named, found = np.random.default_rng(0), 0, 0
    times = chance.multinomial(EXAMPLES, np.full(EXAMPLES, 1 / EXAMPLES), RESAMPLES) / EXAMPLES
    error = np.sqrt(2 * ((1 + 1 / seeds) / EXAMPLES + seed_noise**2 / seeds))
    truth, leads = dict(zip(SYSTEMS, gaps, strict=True)), gaps[0] > gaps[1]
    for _ in range(count):
        shapes = [1, 1, EXAMPLES], [4, 1, EXAMPLES], [4, seeds, EXAMPLES]
        runs = sum(map(chance.standard_normal, shapes)) + chance.normal(
            0, seed_noise, [4, seeds, 1]
        )
        runs += error * np.reshape(gaps, [4, 1, 1])
        models = {
            SYSTEMS[n]: [Estimate(run.mean(), times @ run, run) for run in runs[n]]
            for n in np.argsort(-runs.mean((1, 2)))
        }
        clear = {
            (a, b): is_clear(Comparison(a=a, b=b, test="", metric="", **one._asdict()), EXAMPLES)
            for (a, b), one in compare(Accuracy(), models).items()
        }
        best, *others = models
        named += all(clear[best, other] for other in others) and (best == "a" or not leads)
        equals = (clear[a, b] for a, b in clear if truth[a] == truth[b])
        found += clear.get(("a", "b"), False) if leads else any(equals)
    return named / count, found / count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=1000)
    count = parser.parse_args().comparisons
    print("seeds, seed noise | a winner, and a clear pair, for each of", *GAPS)
    for seeds in (3, 5):
        for seed_noise in (0.07, 0.2):  # about the test set's own noise, and three times that
            shares = (share for one in GAPS for share in outcomes(count, seeds, seed_noise, one))
            print(seeds, seed_noise, *(f"{share:.1%}" for share in shares), flush=True)
