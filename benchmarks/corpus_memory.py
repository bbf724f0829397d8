"""Peak memory of `zoo train` on 4.5 million pairs, against 450,000.

python benchmarks/corpus_memory.py

The pairs are stand-ins, spliced from halves of Multi30k's, in gzip files of 450,000 lines.
"""

import gzip
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from training.data.loading import load_corpus
from training.recipe.schema import Data

SHARD = 450_000
SIDES = ("source", "target")


def write_shards(folder: Path, count: int) -> None:
    pairs = list(load_corpus(Data(name="multi30k-en-de"), "translate").train)
    for field, side in enumerate(SIDES):
        sentences = [pair[field].split() for pair in pairs]
        starts = [" ".join(words[: len(words) // 2]) for words in sentences]
        ends = [" ".join(words[len(words) // 2 :]) for words in sentences]
        chance = random.Random(0)  # The same draws for both sides.
        for shard in range(count):
            with gzip.open(folder / f"{shard}.{side}.gz", "wt", 1, "utf-8") as file:
                for _ in range(SHARD):
                    file.write(f"{chance.choice(starts)} {chance.choice(ends)}\n")


def peak_gib(folder: Path, shards: str) -> float:
    """Of the whole command: checking, splitting, the vocabulary, 300 steps and the export."""
    recipe = {
        "task": "translate",
        "data": {"train": {side: f"{shards}.{side}.gz" for side in SIDES}},
        "budget": {"steps": 300},
        "training": {"validations": 1},
        "models": {"transformer": {"architecture": "transformer"}},
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    command = ["-m", "zoo_cli", "train", "recipe.yaml", "--out", tempfile.mkdtemp(dir=folder)]
    started = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *command], cwd=folder).pid, 0)
    if status:
        raise RuntimeError("zoo train failed")
    peak = usage.ru_maxrss / 2**20
    print(f"{peak:.2f} GiB, {(time.monotonic() - started) / 60:.1f} minutes", flush=True)
    return peak


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_shards(Path(scratch), 10)
        small, large = (peak_gib(Path(scratch), shards) for shards in ("0", "*"))
    print(f"ratio {large / small:.2f}")
