"""The time of the commands that need no model, as a share of `import tensorflow`.

python benchmarks/startup.py
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS, ROUNDS = 3000, 5
ZOO = [sys.executable, "-m", "zoo_cli"]
COMMANDS = {
    "import tensorflow": ([sys.executable, "-c", "import tensorflow"], 0),
    "zoo init": ([*ZOO, "init", "table.csv"], 0),
    "a misspelt key": ([*ZOO, "compare", "misspelt.yaml", "--out", "out"], 2),
    "zoo evaluate --system": (
        [
            *ZOO,
            "evaluate",
            "--test",
            "table.csv",
            "--task",
            "classify",
            "--system",
            "a=a.txt",
            "--out",
            "out",
        ],
        0,
    ),
}


def write_files(folder: Path) -> None:
    chance = random.Random(0)
    words = [f"word{number}" for number in range(2000)]
    labels = chance.choices("abcde", k=ROWS)
    rows = (
        f"{number},{' '.join(chance.choices(words, k=15))},{chance.random():.2f},{label}\n"
        for number, label in enumerate(labels)
    )
    (folder / "table.csv").write_text("".join(["id,text,amount,label\n", *rows]))
    (folder / "a.txt").write_text("\n".join(sorted(labels)))
    (folder / "misspelt.yaml").write_text("task: classify\ndata: {train: table.csv}\nmodles: {}\n")


def seconds(command: list[str], status: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        started = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode != status:
            raise RuntimeError(done.stderr)
        return time.perf_counter() - started


def main() -> None:
    rounds = [[seconds(*command) for command in COMMANDS.values()] for _ in range(ROUNDS)]
    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    for name, median in zip(COMMANDS, medians, strict=True):
        print(f"{name:<22} {median:.2f} s  {median / medians[0]:.2f}×")


if __name__ == "__main__":
    main()
