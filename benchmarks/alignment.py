"""Attention that word alignments guide against attention that they do not, on Multi30k.

python benchmarks/alignment.py OUT [--epochs 2]

The links are automatic: eflomal's, in both directions, as far as the two agree. It is installed
into an environment of its own. The test set's links are never trained on.
"""

import argparse
import subprocess
from pathlib import Path

import zoo  # isort: skip (it must come before TensorFlow)
import race

import training
from training.data.catalogue import fetch_data_set
from zoo_io.files import write_lines

RNN = dict(architecture="rnn", cell="gru", width=128, dropout=0.1, attention="dot")
MODELS = {"rnn": RNN, "transformer": dict(architecture="transformer", preset="tiny")}


def linked_data(folder: Path) -> dict[str, dict[str, Path]]:
    files = fetch_data_set("multi30k-tok-en-de")
    parts = {part: list(zoo.data.read_parallel(*paths)) for part, paths in files.items()}
    forward, reverse = folder / "forward.links", folder / "reverse.links"
    if not reverse.exists():
        write_lines(folder / "all", (" ||| ".join(one) for part in parts.values() for one in part))
        aligner = race.python_of("eflomal").with_name("eflomal-align")
        subprocess.run([aligner, "-i", folder / "all", "-f", forward, "-r", reverse], check=True)
    both = zip(*map(zoo.data.read_lines, (forward, reverse)), strict=True)
    agreed = (" ".join(sorted(set(one.split()) & set(other.split()))) for one, other in both)
    data = {}
    for part, (source, target) in files.items():
        data[part] = {"source": source, "target": target, "links": folder / f"{part}.links"}
        write_lines(data[part]["links"], [next(agreed) for _ in parts[part]])
    return data


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--epochs", type=float, default=2)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    given = parser.parse_args()
    models = {name: MODELS[name] for name in given.only}
    models |= {f"{name}-guided": one | {"alignment_weight": 0.5} for name, one in models.items()}
    recipe = {
        "task": "translate",
        "data": linked_data(given.out / "links"),
        "budget": {"epochs": given.epochs},
        "training": {"validations": 1},
        "models": models,
    }
    print(training.compare(recipe, given.out))
