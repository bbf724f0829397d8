"""What the benchmarks against other tools share: the zoo and its peers, run in turn.

A contestant is a script in `contestants/`, run in a process and an environment of its own. Each of
its settings is tried once, and the fastest enters the rounds.
"""

import argparse
import dataclasses
import functools
import itertools
import json
import math
import os
import platform
import re
import statistics
import subprocess
import sys
import timeit
import venv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import tensorflow as tf

from zoo.precision import has_bfloat16
from zoo_io.defaults import Precision
from zoo_io.exports.formats import SAVEDMODEL, Variant, split_variant

HERE = Path(__file__).parent
ENVIRONMENTS = Path(os.environ.get("ZOO_PEERS", HERE.parent / "out/peers"))
REQUIREMENTS = {
    "ctranslate2": ["ctranslate2==4.9.4", "sentencepiece"],
    "eflomal": ["eflomal==2.0.0"],
    "opennmt": ["OpenNMT-tf[tensorflow]==2.32.0", "sentencepiece"],
    "pytorch": ["torch==2.13.0", "numpy"],
    "setfit": ["torch==2.13.0", "sentence-transformers==6.3.0", "setfit==1.2.0"],
    "transformers": ["torch==2.13.0", "transformers==5.27.1", "onnxruntime", "onnx"],
}
FORMS = [f"{precision}{xla}" for precision in get_args(Precision) for xla in ("", "-xla")]
OTHER_FORMS = [variant for variant in get_args(Variant) if split_variant(variant)[0] != SAVEDMODEL]
CORES = len(os.sched_getaffinity(0))

Run = dict[str, Any]  # what `contestants/stopwatch.py` prints


@dataclasses.dataclass(frozen=True)
class Contestant:
    name: str
    script: str
    environment: str | None = None  # None is this one
    choices: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)

    def settings(self) -> list[dict[str, Any]]:
        combined = itertools.product(*self.choices.values())
        return [dict(zip(self.choices, values, strict=True)) for values in combined]

    def run(self, job: Mapping[str, Any]) -> Run:
        command = [python_of(self.environment), HERE / "contestants" / self.script]
        given = json.dumps({"cores": CORES, **job})
        done = subprocess.run(command, input=given, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{self.name} failed:\n{done.stderr[-3000:]}")
        return json.loads(done.stdout.splitlines()[-1])


def exports(
    model: Any, folder: Path, forms: Sequence[str], **choices: Sequence[Any]
) -> list[Contestant]:
    """The zoo's export of `model` in each of `forms`."""
    contestants = []
    for form in forms:
        if form in OTHER_FORMS:
            format, precision = split_variant(form)
            model.export(folder / f"zoo-{form}", format, precision=precision)
            own = {"form": [form], "batch": [1 if choices["batch"] == [1] else 0]}
            contestants.append(Contestant(f"zoo {form}", "serve_export.py", None, own))
            continue
        precision, _, xla = form.partition("-")
        model.export(folder / f"zoo-{form}", precision=precision, xla=bool(xla))
        own = {"form": [form], "onednn": [True, False] if form == "float32" else [True]}
        contestants.append(Contestant(f"zoo {form}", "serve_savedmodel.py", None, choices | own))
    return contestants


def python_of(environment: str | None) -> Path:
    """The interpreter of a peer, which is installed on first use."""
    if environment is None:
        return Path(sys.executable)
    folder, wanted = ENVIRONMENTS / environment, REQUIREMENTS[environment]
    python, stamp = folder / "bin/python", folder / "installed.json"
    if not stamp.exists() or json.loads(stamp.read_bytes()) != wanted:
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *wanted], check=True)
        stamp.write_text(json.dumps(wanted))
    return python


def race(
    contestants: Sequence[Contestant], job: Mapping[str, Any], rounds: int
) -> dict[str, list[Run]]:
    """Each contestant's runs of `job`, with its best settings."""

    def run(contestant: Contestant, settings: dict[str, Any]) -> Run:
        found = contestant.run({**job, **settings}) | {"settings": settings}
        times = "{seconds:.2f} s, and {compile_seconds:.1f} s of compiling".format(**found)
        print(f"{contestant.name} {settings}: {times}", file=sys.stderr)
        return found

    def trial(contestant: Contestant, settings: dict[str, Any]) -> float:
        try:
            return run(contestant, settings)["seconds"]
        except RuntimeError as error:  # Not every peer has every precision for every model.
            print(settings, error, file=sys.stderr)
            return math.inf

    def best(contestant: Contestant) -> dict[str, Any]:
        first, *others = every = contestant.settings()
        return min(every, key=functools.partial(trial, contestant)) if others else first

    chosen = [(contestant, best(contestant)) for contestant in contestants]
    runs: dict[str, list[Run]] = {contestant.name: [] for contestant in contestants}
    for _ in range(rounds):
        for contestant, settings in chosen:
            runs[contestant.name].append(run(contestant, settings))
    return runs


def summarize(work: str, runs: Mapping[str, list[Run]], items: int, operations: float) -> list[Run]:
    """A row for each contestant. A peer's `ratios` are the zoo's speeds over its own."""

    def ratio(ours: list[Run], its: list[Run]) -> dict[str, float]:
        each = [other["seconds"] / our["seconds"] for our, other in zip(ours, its, strict=True)]
        return {"median": statistics.median(each), "lowest": min(each), "highest": max(each)}

    zoos, rows = [name for name in runs if name.startswith("zoo")], []
    for name, own in runs.items():
        figures = ("seconds", "load_seconds", "first_call_seconds", "compile_seconds", "peak_gib")
        row = {key: statistics.median(run[key] for run in own) for key in figures}
        rows.append(
            {"work": work, "name": name, "settings": own[0]["settings"], **row}
            | {"per_second": items / row["seconds"]}
            | {"ratios": {one: ratio(runs[one], own) for one in zoos if name not in zoos}}
            | {"share_of_peak": operations / row["seconds"] / matrix_peak()}
        )
    return rows


@functools.cache
def matrix_peak(size: int = 2048) -> float:
    """Operations a second in a large float32 matrix product."""
    matrix = tf.random.normal([size, size])
    return 2 * size**3 / min(timeit.repeat(lambda: (matrix @ matrix).numpy(), repeat=10, number=1))


def matrix_weights(layer: Any) -> int:
    """How many of a layer's weights take part in matrix products."""
    matrices = (one for one in layer.weights if one.ndim == 2 and "embedding" not in one.name)
    return sum(one.shape[0] * one.shape[1] for one in matrices)


def arguments(
    description: str | None, works: Sequence[str] = (), forms: bool = False
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if forms:
        usable = [form for form in FORMS if has_bfloat16() or "bfloat16" not in form]
        parser.add_argument("--forms", nargs="+", choices=FORMS + OTHER_FORMS, default=usable)
    if works:
        parser.add_argument("--only", nargs="+", choices=works, default=works)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    return parser


def processor() -> str:
    """Its name, and the instructions that decide what each precision gains."""
    described = Path("/proc/cpuinfo").read_text()
    named = re.search(r"model name\s*: (.*)", described)
    known = ("avx2", "avx512f", "avx512_vnni", "avx512_bf16", "amx_tile")
    flags = [flag for flag in known if flag in described.split()]
    return f"{named[1] if named else platform.machine()} ({', '.join(flags)})"


def report(rows: Sequence[Run], unit: str, as_json: bool) -> None:
    machine = {"processor": processor(), "cores": CORES, "float32_peak": matrix_peak()}
    if as_json:
        print(json.dumps({**machine, "unit": unit, "rows": rows}, indent=2))
        return
    print(f"{processor()}, {CORES} cores, {matrix_peak() / 1e9:.0f} GFLOP/s in float32")
    for work, own in itertools.groupby(rows, lambda row: row["work"]):
        print(f"\n{work}")
        for row in own:
            print(
                "  {name:22}{per_second:9,.1f} {unit}/s, {share_of_peak:.0%} of the peak, "
                "{peak_gib:.1f} GiB, loading {load_seconds:.1f} s, first call "
                "{first_call_seconds:.2f} s, compiling {compile_seconds:.1f} s "
                "{settings}".format(unit=unit, **row),
                *(f"{key}: {value:.4g}" for key, value in row.get("checks", {}).items()),
            )
            for name, one in row["ratios"].items():
                print("    {}: {median:.2f}× [{lowest:.2f}, {highest:.2f}]".format(name, **one))
