"""What an export costs in a process of its own, with the settings of `zoo predict`.

A process that has trained models can show neither: TensorFlow reads its settings once.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from savedmodels.runtime.exported import Exported
from zoo_io.exports import kernels

SINGLE_INPUTS = 9
TIMED_SECONDS = 1.0


class Cost(NamedTuple):
    start_seconds: float  # from starting Python to the first answer
    first_pass_seconds: float  # over all inputs, with whatever XLA compiles
    per_second: float  # after that
    latency_ms: float  # the median for one input
    memory_mb: float  # of the whole process, after those


def measure(path: Path, columns: Sequence[Sequence[str]]) -> Cost:
    """Run `serving_default` on these columns of inputs, in a new process."""
    job = json.dumps({"path": str(path), "columns": [*map(list, columns)], "started": time.time()})
    settings = kernels.environment_for([path])
    command = [sys.executable, "-m", __name__]
    done = subprocess.run(command, input=job, env=settings, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{path.name} could not be timed: {done.stderr.strip()[-200:]}")
    return Cost(*json.loads(done.stdout.splitlines()[-1]))


def _measure_here(path: str, columns: list[list[str]], started: float) -> Cost:
    model = Exported(Path(path))

    def seconds(rows: slice) -> float:
        before = time.perf_counter()
        model.call("serving_default", *(column[rows] for column in columns))
        return time.perf_counter() - before

    seconds(slice(1))
    start, first_pass, count = time.time() - started, seconds(slice(None)), len(columns[0])
    passes = [seconds(slice(None))]
    while sum(passes) + min(passes) < TIMED_SECONDS:
        passes.append(seconds(slice(None)))
    singles = [slice(row, row + 1) for row in range(0, count, -(-count // SINGLE_INPUTS))]
    latency = statistics.median(min(seconds(row), seconds(row)) for row in singles)
    memory = psutil.Process().memory_info().rss / 1e6
    return Cost(start, first_pass, count / min(passes), 1000 * latency, memory)


if __name__ == "__main__":
    print(json.dumps(_measure_here(**json.load(sys.stdin))))
