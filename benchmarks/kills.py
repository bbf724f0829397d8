"""SIGKILL `zoo train` at random moments, run it again, and compare with an unbroken run.

python benchmarks/kills.py [--kills 20] [--workers N]
"""

import argparse
import io
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import h5py
import tensorflow as tf
import yaml

RECIPE = {
    "task": "translate",
    "data": {"train": {"source": "train.source", "target": "train.target"}},
    "tokenizer": {"kind": "word", "size": 14},
    "metric": "chrf",
    "budget": {"steps": 300},
    "training": {"batch_tokens": 300, "validations": 6, "average": 3, "max_length": 12},
    "models": {"model": dict(architecture="transformer", layers=1, width=32, feed_forward=32)},
}
RUN = "runs/model/seed-1"
PHASES = ["training", "saving", "export"]


def weights(out: Path) -> dict[str, bytes]:
    """Of the model and its optimizer in the `.keras` file, and of the published export."""
    export = tf.train.load_checkpoint(str(out / "savedmodels/model/variables/variables"))
    # The export also lists its layers' names, which a model gets anew when it is loaded.
    names = [name for name in export.get_variable_to_shape_map() if "VARIABLE_VALUE" in name]
    found = {name: export.get_tensor(name).tobytes() for name in names}

    def note(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            found[name] = item[()].tobytes()

    with zipfile.ZipFile(out / RUN / "model.keras") as archive:
        h5py.File(io.BytesIO(archive.read("model.weights.h5"))).visititems(note)
    return found


def wait_until(process: subprocess.Popen[bytes], happened: Callable[[], object]) -> float:
    while not happened():
        if process.poll() is not None:
            raise RuntimeError("the run ended too early")
        time.sleep(0.0005)
    return time.monotonic()


def main(kills: int, workers: int, folder: Path) -> None:
    chance = random.Random(0)
    lines = [chance.choices("abcdefghij", k=chance.randint(2, 10)) for _ in range(2000)]
    for side, order in (("source", 1), ("target", -1)):
        (folder / f"train.{side}").write_text("".join(" ".join(x[::order]) + "\n" for x in lines))
    (folder / "recipe.yaml").write_text(yaml.safe_dump(RECIPE))

    def start(out: Path) -> subprocess.Popen[bytes]:
        command = ["train", folder / "recipe.yaml", "--out", out, "--workers", str(workers)]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            [sys.executable, "-m", "zoo_cli", *command], stdout=quiet, stderr=quiet
        )

    def has(out: Path, pattern: str) -> Callable[[], object]:
        return lambda: any((out / RUN).glob(pattern))

    unbroken = start(out := folder / "unbroken")
    marks = [wait_until(unbroken, has(out, one)) for one in ("*/latest.npz", "summary.json")]
    marks.append(wait_until(unbroken, has(out, "savedmodel")))
    unbroken.wait()
    expected, same = weights(out), 0

    for trial in range(kills):
        process, phase = start(out := folder / str(trial)), PHASES[trial % 3]
        if phase == "saving":
            wait_until(process, has(out, f"*/step-{50 * chance.randint(1, 4)}.npz"))
            wait_until(process, has(out, "checkpoints/.latest.npz.*"))
        else:
            first, span = ("*/latest.npz", 0) if phase == "training" else ("summary.json", 1)
            wait_until(process, has(out, first))
            time.sleep(chance.uniform(0, 0.9) * (marks[span + 1] - marks[span]))
        process.kill()
        killed = process.wait() < 0
        left = sorted(path.name for path in (out / RUN).glob("checkpoints/*"))
        equal = start(out).wait() == 0 and weights(out) == expected
        same += killed and equal
        print(f"{phase:9} killed: {killed}, equal: {equal}; it left {left}", flush=True)
    print(f"{same} of {kills} killed runs end with the unbroken run's weights, bit for bit")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--workers", type=int, default=1)
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), folder=Path(scratch))
