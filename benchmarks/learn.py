"""Wall time to 30 BLEU on Multi30k against OpenNMT-tf, from starting Python to a saved model.

python benchmarks/learn.py [--bleu 30] [--rounds 3] [--json]

A run's rate falls to zero at its last step. While it misses the score on the validation set, it is
run anew with a tenth more steps, and only the last run counts. Each round has its own seed.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from training.data.loading import load_corpus

import zoo  # noqa: F401  # isort: skip (it must come before TensorFlow)
import race
import sacrebleu
from race import Contestant

from training.recipe.schema import Data
from zoo.precision import has_bfloat16
from zoo_io.files import write_lines

MOST_RUNS = 8
SHAPE = dict(pieces=4000, width=128, feed_forward=512, layers=[3, 2], dropout=0.0)
# The best of a few batch sizes, rates and warm-ups for each, on the validation set.
TUNED = [
    (
        Contestant("zoo", "learn_zoo.py"),
        dict(batch_tokens=700, learning_rate=0.004, warmup_steps=50, steps=1000),
    ),
    (
        Contestant("OpenNMT-tf", "learn_opennmt.py", "opennmt"),
        dict(batch_tokens=700, learning_rate=0.0025, warmup_steps=400, steps=2300),
    ),
]


def reach(bleu: float, contestant: Contestant, job: dict[str, Any], scored: Any) -> race.Run:
    race.python_of(contestant.environment)  # Installing is not timed.
    for _ in range(MOST_RUNS):
        started = time.time()
        found = contestant.run(job)
        run = {"seconds": found["finished"] - started, "steps": job["steps"]}
        lines = iter(found["outputs"])
        for name, pairs in scored.items():
            references = [target for _, target in pairs]
            run[name] = sacrebleu.corpus_bleu([next(lines) for _ in pairs], [references]).score
        print(contestant.name, run, file=sys.stderr)
        if run["valid"] >= bleu:
            return run
        job = job | {"steps": round(1.1 * job["steps"])}
    raise RuntimeError(f"{contestant.name} did not reach {bleu} BLEU in {run['steps']} steps.")


def measure(bleu: float, rounds: int) -> dict[str, list[race.Run]]:
    corpus, runs = (
        load_corpus(Data(name="multi30k-en-de"), "translate"),
        {one.name: [] for one, _ in TUNED},
    )
    test = list(zip(corpus.tests[0].sources, corpus.tests[0].references, strict=True))
    scored = {"valid": list(corpus.valid), "test": test}
    with tempfile.TemporaryDirectory() as folder:
        for side, name in enumerate(("source", "target")):
            write_lines(Path(folder, f"train.{name}"), [pair[side] for pair in corpus.train])
        write_lines(Path(folder, "scored.source"), [s for one in scored.values() for s, _ in one])
        job = SHAPE | {"folder": folder, "precision": "bfloat16" if has_bfloat16() else "float32"}
        for seed in range(1, rounds + 1):
            for contestant, settings in TUNED:
                own = job | settings | {"seed": seed}
                runs[contestant.name].append(reach(bleu, contestant, own, scored))
    return runs


if __name__ == "__main__":
    parser = race.arguments(__doc__)
    parser.add_argument("--bleu", type=float, default=30.0)
    given = parser.parse_args()
    runs = measure(given.bleu, given.rounds)
    each = [ours["seconds"] / its["seconds"] for ours, its in zip(*runs.values(), strict=True)]
    share = {"median": statistics.median(each), "lowest": min(each), "highest": max(each)}
    if given.json:
        machine = {"processor": race.processor(), "cores": race.CORES}
        print(json.dumps({**machine, "share_of_time": share, "runs": runs}, indent=2))
    else:
        print(f"{race.processor()}, {race.CORES} cores")
        form = "  {name:12}{seconds:5.0f} s, {steps} steps, BLEU {valid:.1f} (test {test:.1f})"
        for name, own in runs.items():
            print(*(form.format(name=name, **run) for run in own), sep="\n")
        print(
            "The zoo's share of the time: {median:.2f} [{lowest:.2f}, {highest:.2f}]".format(
                **share
            )
        )
