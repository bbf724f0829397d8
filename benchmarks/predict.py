"""Time and peak memory of `zoo predict` on ten times the lines.

python benchmarks/predict.py SAVEDMODEL [--lines 2500]

The lines are Multi30k's English training sentences. Start-up is included.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from training.data.loading import load_corpus
from training.recipe.schema import Data

# A small process in between, since a child's peak starts at the memory of its parent.
PEAK = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds_and_gib(savedmodel: str, lines: list[str]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "lines.txt")
        file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        command = [sys.executable, "-m", "zoo_cli", "predict", savedmodel, str(file)]
        # Importing the library here has set this, and the command would take it for a user's wish.
        env = {name: one for name, one in os.environ.items() if name != "TF_ENABLE_ONEDNN_OPTS"}
        started = time.perf_counter()
        kib = int(subprocess.check_output([sys.executable, "-c", PEAK, *command], env=env))
        return time.perf_counter() - started, kib / 2**20


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("savedmodel")
    parser.add_argument("--lines", type=int, default=2500)
    given, pairs = parser.parse_args(), load_corpus(Data(name="multi30k-en-de"), "translate").train
    lines = [source for source, _ in itertools.islice(itertools.cycle(pairs), 10 * given.lines)]
    few, many = (seconds_and_gib(given.savedmodel, one) for one in (lines[: given.lines], lines))
    for unit, before, after in zip(("s", "GiB"), few, many, strict=True):
        print(f"{before:.2f} {unit}, then {after:.2f}: {after / before:.2f}×")
