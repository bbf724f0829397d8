"""Target tokens a second of two workers with a core each, against one worker with one core.

python benchmarks/workers.py [--tokens 3125] [--rounds 3] [--steps 50]

Each worker has `--tokens` a step, of Multi30k, for the `tiny` Transformer.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from training.data.loading import load_corpus

import zoo  # isort: skip (it must come before TensorFlow)
import keras
import numpy as np

from training.recipe.schema import Data


def tokens_per_second(workers: int, tokens: int, steps: int, out: Path) -> float:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:workers]))
    settings = [
        f"budget.steps={steps}",
        f"models.transformer.training={{batch_tokens: {tokens * workers}, validations: 1}}",
    ]
    command = ["taskset", "-c", cores, sys.executable, "-m", "zoo_cli", "train", "multi30k"]
    command += ["--only=transformer", f"--workers={workers}", f"--out={out}"]
    process = subprocess.Popen([*command, *(f"--set={one}" for one in settings)])
    run = out / "runs/transformer/seed-1"
    while process.poll() is None and not (run / "summary.json").exists():
        time.sleep(1)
    process.terminate()  # The export is not wanted.
    process.wait()

    model: zoo.Translator = keras.saving.load_model(run / "model.keras", compile=False)
    batches = model.plan_batches(
        load_corpus(Data(name="multi30k-en-de"), "translate").train, tokens * workers
    )
    timed = batches.stream(seed=1).take(steps).skip(1)  # The clock leaves out the first step.
    written = sum(np.count_nonzero(batch["target"]) for batch in timed)
    return written / json.loads((run / "summary.json").read_bytes())["seconds"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=3125)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=50)
    given, ratios = parser.parse_args(), []
    for _ in range(given.rounds):
        with tempfile.TemporaryDirectory() as folder:
            one, two = (
                tokens_per_second(n, given.tokens, given.steps, Path(folder, str(n)))
                for n in (1, 2)
            )
        ratios.append(two / one)
        print(f"one worker {one:.0f}, two {two:.0f}: {two / one:.2f}", flush=True)
    print(f"median {statistics.median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")
