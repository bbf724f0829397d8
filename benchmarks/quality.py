"""`zoo compare` beside the simple script and SetFit, each with the same wall time at most.

    python benchmarks/quality.py OUT [--cases banking77,ten-a-label] [--only zoo,script,setfit]
    python benchmarks/quality.py OUT --try-setfit '{"rate": 5e-5, "steps": 400}'

The zoo's figure is that of the model which is best on validation data. Each finished run is kept
in OUT, so the same command goes on, and then prints the table of all that is there.
"""

import argparse
import collections
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from race import Contestant

from savedmodels.tasks.registry import SCORING
from training.auto.encoders import ENGLISH
from training.data.catalogue import fetch_data_set
from training.data.loading import load_corpus
from training.recipe.schema import Data
from zoo.precision import has_bfloat16
from zoo_io.tables.labelled import read_labelled

PEER = Contestant("a peer", "sentence_encoder.py", "setfit")
# Chosen with --try-setfit; see docs/results.md.
SETFIT = {"batch": 16, "rate": 2e-5, "bfloat16": has_bfloat16()}
SWAPPED_SHARE = 0.05


class Case(NamedTuple):
    data: str
    task: str
    metric: str
    minutes: float
    runs: int = 1  # seeds, or draws of the examples
    shots: int | None = None  # the examples of each label that are drawn
    has_setfit: bool = False


CASES = {
    "banking77": Case("banking77", "classify", "accuracy", 20, 2, has_setfit=True),
    "ten-a-label": Case("banking77", "classify", "accuracy", 5, 3, 10, has_setfit=True),
    "goemotions": Case("goemotions", "multi-label", "f1", 5),
    "stsb": Case("stsb", "regress", "spearman", 5),
    "sst2": Case("sst2", "classify", "accuracy", 5),
    "sick": Case("sick", "classify", "accuracy", 5),
}


def write_table(path: Path, rows: Sequence[Sequence[str]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "category"), *rows])
    return path


def banking77(part: str) -> Path:
    return fetch_data_set("banking77")[part][0]


def files_of(case: Case, run: int, folder: Path) -> list[Path]:
    """Return the training and the test file of Banking77, as a user would have them."""
    if case.shots is None:
        return [banking77("train"), banking77("test")]
    by_label, chance = collections.defaultdict(list), random.Random(run)
    for row in read_labelled(banking77("train"), label="category"):
        by_label[row[1]].append(row)
    drawn = [row for rows in by_label.values() for row in chance.sample(rows, case.shots)]
    return [write_table(folder / "train.csv", drawn), banking77("test")]


def compare(arguments: Sequence[object], out: Path) -> dict[str, Any]:
    """Run the command, and return its `results.json` with its wall time and its memory."""
    if out.exists():
        sys.exit(f"{out} holds an unfinished run, whose time is not known. Remove it.")
    command = [sys.executable, "-m", "zoo_cli", "compare", *map(str, arguments), "--out", str(out)]
    started, process = time.monotonic(), subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    costs = {"seconds": time.monotonic() - started, "gibibytes": usage.ru_maxrss / 2**20}
    return json.loads((out / "results.json").read_bytes()) | costs


def run_zoo(case: Case, run: int, folder: Path) -> dict[str, Any]:
    flags = ["--minutes", case.minutes, "--set", f"metric={case.metric}", "--set", f"seeds=[{run}]"]
    if case.data == "banking77":
        sources = files_of(case, run, folder)
    else:
        sources = [folder / "recipe.yaml"]
        sources[0].write_text(f"task: {case.task}\ndata: {case.data}\n")
    results = compare([*sources, *flags], folder / "zoo")
    rows = {row["model"]: row for row in results["rows"]}
    best = rows[results["plan"]["best_on_validation"]]
    return {
        "score": best["scores"][case.metric],
        "model": best["model"],
        "calibration_error": (best["details"] or {}).get("calibration_error"),
        "scores": {name: row["scores"][case.metric] for name, row in rows.items()},
        "students": results["students"],
        **{key: results[key] for key in ("seconds", "gibibytes")},
    }


def run_peer(
    case: Case, run: int, folder: Path, settings: dict[str, Any], test: Path | None = None
) -> dict[str, Any]:
    data = Data(name=case.data)
    if case.data == "banking77":
        train, official = files_of(case, run, folder)
        test = test or official
        data = Data.parse({"train": train, "test": test, "columns": {"label": "category"}})
    corpus = load_corpus(data, case.task)
    (test_set,) = corpus.tests
    job = {"model": ENGLISH.name, "task": case.task, "seconds": 60 * case.minutes, "seed": run}
    unanswered = [(*example[:-1], "") for example in test_set.examples()]
    found = PEER.run(
        job | settings | {"train": list(corpus.train), "valid": corpus.valid, "test": unanswered}
    )
    score = SCORING[case.task].score(case.metric, found["answers"], test_set.references)
    return {"score": score, "seconds": found["seconds"]}


def try_setfit(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Train on a further draw of ten examples a label, and score on other training rows."""
    case = CASES["ten-a-label"]
    drawn = set(read_labelled(files_of(case, 0, folder)[0], label="category"))
    others = [
        row for row in read_labelled(banking77("train"), label="category") if row not in drawn
    ]
    return run_peer(
        case, 0, folder, SETFIT | settings, write_table(folder / "rest.csv", others[::4])
    )


def found_swaps(folder: Path) -> dict[str, Any]:
    """Swap 5% of Banking77's training labels, and count them in a list of that length."""
    rows, chance = read_labelled(banking77("train"), label="category"), random.Random(1)
    labels = sorted({label for _, label in rows})
    places = chance.sample(range(len(rows)), round(SWAPPED_SHARE * len(rows)))
    for place in places:
        text, label = rows[place]
        rows[place] = text, chance.choice([other for other in labels if other != label])
    table = write_table(folder / "swapped.csv", rows)
    results = compare([table, "--only", "probe"], folder / "zoo")
    with (folder / "zoo/predictions/likely-wrong-labels.csv").open(encoding="utf-8") as file:
        listed = [(row["text"], row["given"]) for row in csv.DictReader(file)][: len(places)]
    hits = set(listed) & {rows[place] for place in places}
    return {"score": 100 * len(hits) / len(places), "seconds": results["seconds"]}


def print_table(out: Path) -> None:
    print("| Case | Contestant | Mean | Runs | Minutes, at most |\n| --- | --- | --- | --- | --- |")
    for name in [*CASES, "swapped"]:
        for contestant in ("zoo", "script", "setfit"):
            paths = sorted(out.glob(f"{name}/*/{contestant}.json"))
            if runs := [json.loads(path.read_bytes()) for path in paths]:
                scores = [run["score"] for run in runs]
                each = ", ".join(f"{score:.2f}" for score in scores)
                minutes = max(run["seconds"] for run in runs) / 60
                mean = statistics.mean(scores)
                print(f"| {name} | {contestant} | {mean:.2f} | {each} | {minutes:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cases", default=",".join([*CASES, "swapped"]))
    parser.add_argument("--only", default="zoo,script,setfit")
    parser.add_argument("--runs", default="1,2,3", help="which seeds or draws of a case")
    parser.add_argument(
        "--try-setfit", type=json.loads, help="settings to score on validation data"
    )
    arguments = parser.parse_args()
    if arguments.try_setfit:
        print(arguments.try_setfit, try_setfit(arguments.try_setfit, arguments.out / "trials"))
        return
    for name in arguments.cases.split(","):
        case = CASES.get(name)
        runs = map(int, arguments.runs.split(","))
        for run in (run for run in runs if run <= (case.runs if case else 1)):
            folder = arguments.out / name / str(run)
            folder.mkdir(parents=True, exist_ok=True)
            for contestant in arguments.only.split(","):
                if (path := folder / f"{contestant}.json").exists():
                    continue
                if contestant == "zoo":
                    found = run_zoo(case, run, folder) if case else found_swaps(folder)
                elif case and contestant == "script" and (run == 1 or case.shots):
                    found = run_peer(case, run, folder, {})  # It has no randomness of its own.
                elif case and contestant == "setfit" and case.has_setfit:
                    found = run_peer(case, run, folder, SETFIT)
                else:
                    continue
                path.write_text(json.dumps(found, indent=2))
    print_table(arguments.out)


if __name__ == "__main__":
    main()
