"""Export pretrained models, and measure how far they are from recorded outputs of Transformers.

python benchmarks/exactness.py REFERENCE.json...
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from savedmodels.runtime.exported import Exported
from zoo.tasks.loading import load_as

TASKS = {
    "hidden": "embed",
    "fill_mask": "fill-mask",
    "classify": "classify",
    "tag": "tag",
    "language_model": "language-model",
}


def gap(kind: str, expected: dict[str, Any], found: dict[str, Any], length: int) -> float:
    """The largest absolute difference; infinite where ids or tags differ."""
    if kind == "tag":
        return 0.0 if found["tags"].decode() == expected["tags"] else np.inf
    if kind == "hidden":
        ends = np.array([expected["first_token"], expected["last_token"]])
        return float(np.abs(found["hidden"][[0, length - 1], : ends.shape[1]] - ends).max())
    if kind == "fill_mask" and found["ids"].tolist() != expected["ids"]:
        return np.inf
    return float(np.abs(found["probabilities"] - expected["probabilities"]).max())


def language_model_gap(model: Exported, tokenizer: Any, case: dict[str, Any]) -> float:
    """In the text's total log-probability; infinite if the greedy continuation differs."""
    wanted, search = case["greedy_next_ids"], {"beam": 1, "length_penalty": 0.0, "n_best": 1}
    (found,) = model.call("generate", [case["text"]], max_length=len(wanted), **search)
    if found["text"][0] != tokenizer.decode([wanted]).numpy()[0]:
        return np.inf
    (found,) = model.call("score", [case["text"]])
    return abs(float(found["score"] + found["length"] * case["mean_negative_log_likelihood"]))


def measure(reference: dict[str, Any]) -> dict[str, float]:
    """The gap for each kind of output, and under `ids` the number of texts with other ids."""
    gaps = {"ids": 0.0}
    for kind in reference.keys() & TASKS.keys():
        with tempfile.TemporaryDirectory() as folder:
            original = load_as(reference["model"], TASKS[kind])
            original.export(folder)
            model = Exported(Path(folder))
        tokenized = model.call("tokenize", [case["text"] for case in reference["ids"]])
        for case, one in zip(reference["ids"], tokenized, strict=True):
            gaps["ids"] += one["ids"][: one["length"]].tolist() != case["ids"]
        if kind == "language_model":
            cases = reference[kind]
            gaps[kind] = max(language_model_gap(model, original.tokenizer, one) for one in cases)
            continue
        texts = [case["text"] for case in reference[kind]]
        lengths = [one["length"] for one in model.call("tokenize", texts)]
        cases = zip(reference[kind], model.call("serving_default", texts), lengths, strict=True)
        gaps[kind] = max(gap(kind, *case) for case in cases)
    return gaps


if __name__ == "__main__":
    for path in sys.argv[1:]:
        reference = json.loads(Path(path).read_bytes())
        if reference.keys() & TASKS.keys():
            print(reference["model"], measure(reference), flush=True)
