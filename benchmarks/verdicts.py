"""How often the verdict names a winner among four simulated systems: equal ones, and one ahead.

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


def outcomes(count: int, seeds: int, seed_noise: float, gap: float) -> tuple[float, float]:
    """The shares in which a winner is named, and in which `a` is clearly ahead of `b`.

    `gap` is in standard errors of a difference. With one, only `a` counts as the winner.
    """
    chance, named, found = np.random.default_rng(0), 0, 0
    times = chance.multinomial(EXAMPLES, np.full(EXAMPLES, 1 / EXAMPLES), RESAMPLES) / EXAMPLES
    error = np.sqrt(2 * ((1 + 1 / seeds) / EXAMPLES + seed_noise**2 / seeds))
    for _ in range(count):
        shapes = [1, 1, EXAMPLES], [4, 1, EXAMPLES], [4, seeds, EXAMPLES]
        runs = sum(map(chance.standard_normal, shapes)) + chance.normal(
            0, seed_noise, [4, seeds, 1]
        )
        runs[0] += gap * error
        models = {
            SYSTEMS[n]: [Estimate(run.mean(), times @ run, run) for run in runs[n]]
            for n in np.argsort(-runs.mean((1, 2)))
        }
        clear = {
            (a, b): is_clear(Comparison(a=a, b=b, test="", metric="", **one._asdict()), EXAMPLES)
            for (a, b), one in compare(Accuracy(), models).items()
        }
        best, *others = models
        named += all(clear[best, other] for other in others) and (best == "a" or not gap)
        found += clear.get(("a", "b"), False) if gap else any(clear.values())
    return named / count, found / count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=1000)
    count = parser.parse_args().comparisons
    print("seeds, seed noise | equal: winner, any pair clear | gap of 4: winner, pair clear")
    for seeds in (3, 5):
        for seed_noise in (0.07, 0.2):  # about the test set's own noise, and three times that
            shares = (share for gap in (0, 4) for share in outcomes(count, seeds, seed_noise, gap))
            print(seeds, seed_noise, *(f"{share:.1%}" for share in shares), flush=True)
