"""Export pretrained models, and measure how far they are from recorded outputs of Transformers.

python benchmarks/exactness.py REFERENCE.json...

`tests/zoo/pretrained/recorded/record.py MODEL` prints such a file for any model. The exit status
is 1 if any token id differs, or any output by more than 1e-3. With `--text-encoder`, a
`zoo.TextEncoder` is measured in its place; with `--keras-hub`, one on KerasHub's backbone.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import zoo
from savedmodels.runtime.exported import Exported
from zoo.tasks.loading import load_as

TOLERANCE = 1e-3
# The task that gives each kind of recorded output.
TASK_OF_OUTPUT = {
    "hidden": "embed",
    "sentence_embedding": "embed",
    "fill_mask": "fill-mask",
    "classify": "classify",
    "regress": "regress",
    "multi_label": "multi-label",
    "tag": "tag",
    "language_model": "language-model",
    "seq2seq": "translate",
    "answer": "answer",
}


def gap(kind: str, expected: dict[str, Any], found: dict[str, Any], length: int) -> float:
    """Return the largest absolute difference, or infinity if ids or tags differ."""
    if kind == "tag":
        return 0.0 if found["tags"].decode() == expected["tags"] else np.inf
    if kind == "regress":
        return abs(float(found["value"]) - expected["value"])
    if kind == "sentence_embedding":
        vector, start = found["embedding"], expected["start"]
        gaps = [*(vector[: len(start)] - start), np.linalg.norm(vector) - expected["norm"]]
        return float(np.abs(gaps).max())
    if kind == "hidden":
        ends = np.array([expected["first_token"], expected["last_token"]])
        return float(np.abs(found["hidden"][[0, length - 1], : ends.shape[1]] - ends).max())
    if kind == "fill_mask" and found["ids"].tolist() != expected["ids"]:
        return np.inf
    return float(np.abs(found["probabilities"] - expected["probabilities"]).max())


def language_model_gap(model: Exported, tokenizer: Any, case: dict[str, Any]) -> float:
    """Return the gap in a text's log-probability, or infinity if it is continued otherwise."""
    wanted, search = case["greedy_next_ids"], {"beam": 1, "length_penalty": 0.0, "n_best": 1}
    (found,) = model.call("generate", [case["text"]], max_length=len(wanted), **search)
    if found["text"][0] != tokenizer.decode([wanted]).numpy()[0]:
        return np.inf
    (found,) = model.call("score", [case["text"]])
    return abs(float(found["score"] + found["length"] * case["mean_negative_log_likelihood"]))


def translator_gap(model: Exported, original: Any, case: dict[str, Any]) -> float:
    """Return the gap in a target's log-probability, or infinity if the greedy tokens differ."""
    search = {"beam": 1, "length_penalty": 0.0, "n_best": 1, "max_length": original.max_length}
    (found,) = model.call("generate", [case["text"]], **search)
    wanted = original.lines(np.array([case["greedy_ids"]]), None).numpy()[0]
    if found["text"][0] != wanted or wanted.decode() != case["greedy"].strip():
        return np.inf
    (found,) = model.call("score", [case["text"]], [case["target"]])
    return abs(float(found["score"]) - case["log_probability"])


def export_gaps(
    reference: dict[str, Any], kind: str, cases: list[dict[str, Any]], pairs: bool
) -> tuple[int, float]:
    """Return the number of texts to which an export gives other ids, and its largest gap."""
    with tempfile.TemporaryDirectory() as folder:
        original = load_as(reference["model"], TASK_OF_OUTPUT[kind], pairs=pairs)
        original.export(folder)
        model = Exported(Path(folder))
    tokenized = model.call("tokenize", [case["text"] for case in reference["ids"]])
    other_ids = sum(
        found["ids"][: found["length"]].tolist() != case["ids"]
        for case, found in zip(reference["ids"], tokenized, strict=True)
    )
    if kind == "language_model":
        gaps = [language_model_gap(model, original.tokenizer, case) for case in cases]
        return other_ids, float(np.max(gaps))  # Unlike Python's `max`, NumPy's keeps a NaN.
    if kind == "seq2seq":
        return other_ids, float(np.max([translator_gap(model, original, case) for case in cases]))
    if kind == "answer":
        columns = ([case[name] for case in cases] for name in ("question", "context"))
        spans = [(row["start"], row["end"]) for row in model.call("serving_default", *columns)]
        return other_ids, 0.0 if spans == [
            (case["start"], case["end"]) for case in cases
        ] else np.inf
    inputs = ["text", "text_pair"] if pairs else ["text"]
    columns = [[case[name] for case in cases] for name in inputs]
    lengths = [found["length"] for found in model.call("tokenize", columns[0])]
    compared = zip(cases, model.call("serving_default", *columns), lengths, strict=True)
    return other_ids, float(np.max([gap(kind, *arguments) for arguments in compared]))


def measure(reference: dict[str, Any]) -> dict[str, float]:
    """Return the gap for each kind of output, and under `ids` the most texts with other ids."""
    gaps = {"ids": 0.0}
    for kind in reference.keys() & TASK_OF_OUTPUT.keys():
        for pairs in (False, True):  # An export reads either single texts or pairs.
            if cases := [case for case in reference[kind] if ("text_pair" in case) == pairs]:
                other_ids, largest = export_gaps(reference, kind, cases, pairs)
                gaps["ids"] = max(gaps["ids"], other_ids)
                gaps[kind] = float(np.max([gaps.get(kind, 0.0), largest]))
    return gaps


def measure_text_encoder(reference: dict[str, Any], source: str) -> dict[str, float]:
    """Return its gaps on each text alone, on all in one batch, and after saving and loading."""
    import keras

    def gaps_of(reader: zoo.TextEncoder, kind: str, cases: list[dict[str, Any]]) -> list[float]:
        texts = [case["text"] for case in cases]
        encoded, vectors = reader.encode(texts), reader(texts).numpy()
        rows = zip(cases, encoded.states.numpy(), vectors, encoded.mask.numpy(), strict=True)
        return [
            gap(kind, case, {"hidden": states, "embedding": vector}, mask.sum())
            for case, states, vector, mask in rows
        ]

    reader, text = zoo.TextEncoder.from_pretrained(source), keras.Input((), dtype="string")
    with tempfile.TemporaryDirectory() as folder:
        keras.Model(text, reader(text)).save(path := Path(folder, "model.keras"))
        loaded = keras.saving.load_model(path).layers[1]
    kind = "sentence_embedding" if "sentence_embedding" in reference else "hidden"
    cases, listed = reference[kind], reference["ids"]
    prompt = reader.options.sentence.prompt if reader.options.sentence else ""
    pieces = reader.tokenizer.encode([prompt + case["text"] for case in listed]).to_list()
    return {
        "ids": sum(ids != case["ids"][1:-1] for ids, case in zip(pieces, listed, strict=True)),
        "alone": float(np.max([gaps_of(reader, kind, [case]) for case in cases])),
        "padded": float(np.max(gaps_of(reader, kind, cases))),
        "loaded": float(np.max(gaps_of(loaded, kind, cases))),
    }


def main(arguments: list[str]) -> None:
    paths, inexact = [path for path in arguments if not path.startswith("--")], []
    scheme = (
        "hf://" if "--keras-hub" in arguments else "" if "--text-encoder" in arguments else None
    )
    for path in paths:
        reference = json.loads(Path(path).read_bytes())
        if not reference.keys() & TASK_OF_OUTPUT.keys():
            print(reference["model"], "has no kind of output that this script measures.")
            continue
        if scheme is None:
            gaps = measure(reference)
        else:
            gaps = measure_text_encoder(reference, scheme + reference["model"])
        print(reference["model"], gaps, flush=True)
        if not all(largest <= TOLERANCE for largest in gaps.values()):  # NaN fails too.
            inexact.append(reference["model"])
    if inexact:
        sys.exit(f"Further than {TOLERANCE} from Transformers: {', '.join(inexact)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
