"""How every contestant is timed. It runs in each peer's environment, so it imports nothing more."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Job = dict[str, Any]
Work = Callable[[list[Any]], Iterable[Any]]


def measure(load: Callable[[Job], Work]) -> None:
    """Read a job from standard input, and print the time that its `items` take the second time.

    What the first time takes more goes to compiling, or to preparing each new shape. A job may give
    fewer items under `warm` for that. Outputs that come from a generator are made after the timing.
    """
    job = json.load(sys.stdin)
    started = time.perf_counter()
    work = load(job)
    loaded = time.perf_counter()
    work(job["first"])
    called = time.perf_counter()
    work(job.get("warm", job["items"]))
    warm = time.perf_counter()
    outputs = work(job["items"])
    seconds = time.perf_counter() - warm
    outputs = list(outputs)
    # `getrusage` would count the memory of the process that started this one.
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    times = {"load_seconds": loaded - started, "first_call_seconds": called - loaded}
    times["compile_seconds"] = max(0.0, warm - called - seconds)
    print(
        json.dumps({**times, "seconds": seconds, "peak_gib": int(kib) / 2**20, "outputs": outputs})
    )


def in_batches(work: Work, size: int, callers: int, lengths: Work | None = None) -> Work:
    """`work` on batches of similar length, `callers` at a time, with the outputs in order."""

    def on_all(items: Sequence[Any]) -> list[Any]:
        sizes = list(lengths(list(items)) if lengths else map(len, items))
        order = sorted(range(len(items)), key=lambda index: -sizes[index])
        batches = [[items[i] for i in order[n : n + size]] for n in range(0, len(order), size)]
        with ThreadPoolExecutor(callers) as pool:
            found = [output for batch in pool.map(work, batches) for output in batch]
        return [output for _, output in sorted(zip(order, found, strict=True))]

    return on_all
