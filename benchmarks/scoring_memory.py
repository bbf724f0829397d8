"""Peak memory of `zoo evaluate` as the test set grows.

python benchmarks/scoring_memory.py [LINES...]

Two systems are scored on Multi30k's training pairs, repeated if more lines are asked for. Each
system's output is the reference with some of its words left out.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from training.data.loading import load_corpus
from training.recipe.schema import Data

DROPPED_SHARES = {"good": 0.1, "poor": 0.3}


def write_files(folder: Path, pairs: Sequence[Sequence[str]]) -> None:
    chance = random.Random(0)
    sources, references = zip(*pairs, strict=True)
    files = {"source": sources, "reference": references}
    for name, share in DROPPED_SHARES.items():
        files[name] = [
            " ".join(word for word in reference.split() if chance.random() > share)
            for reference in references
        ]
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def peak_megabytes(folder: Path) -> float:
    """Return the peak resident memory of the whole command, with its report."""
    command = [sys.executable, "-m", "zoo_cli", "evaluate", "--out", "out"]
    command += ["--test", "source", "--reference", "reference"]
    command += [f"--system={name}={name}" for name in DROPPED_SHARES]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError("zoo evaluate failed")
    return usage.ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=int, nargs="*", default=[3_000, 30_000])
    counts = sorted(parser.parse_args().lines)
    pairs = list(load_corpus(Data(name="multi30k-en-de"), "translate").train)
    peaks = []
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            write_files(Path(scratch), list(itertools.islice(itertools.cycle(pairs), count)))
            peaks.append(peak_megabytes(Path(scratch)))
        print(f"{count:,} lines: {peaks[-1]:,.0f} MB", flush=True)
    if len(counts) > 1:
        growth = 1000 * (peaks[-1] - peaks[0]) / (counts[-1] - counts[0])
        print(f"{growth:.1f} KB for each further line")
