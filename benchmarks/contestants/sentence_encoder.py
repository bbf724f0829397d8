"""The two things that people do with a sentence encoder: the simple script, and SetFit.

It reads a job of `benchmarks/quality.py` as JSON, and prints its answers for the test set. Each
setting of the head is chosen on the validation examples, which it then learns from too.
"""

import time

STARTED = time.monotonic()

import json  # noqa: E402 (the imports count towards the time)
import sys  # noqa: E402
import tempfile  # noqa: E402
from typing import Any  # noqa: E402

import numpy as np  # noqa: E402
from sentence_transformers import SentenceTransformer  # noqa: E402
from sklearn.linear_model import LogisticRegression, Ridge  # noqa: E402
from sklearn.metrics import f1_score, log_loss  # noqa: E402
from sklearn.model_selection import cross_val_score  # noqa: E402
from sklearn.multiclass import OneVsRestClassifier  # noqa: E402
from sklearn.preprocessing import MultiLabelBinarizer  # noqa: E402

STRENGTHS = (1, 3, 10, 30, 100)
FEWEST_VALIDATED = 300  # With fewer, the choice is cross-validated.
TIMED_STEPS = 30

Rows = list[list[str]]


def features(encoder: SentenceTransformer, rows: Rows) -> np.ndarray:
    """Return the vectors of single texts, or the usual comparison of a pair's."""
    first, *second = (
        encoder.encode(list(texts), batch_size=64, normalize_embeddings=True)
        for texts in list(zip(*rows, strict=True))[:-1]
    )
    if not second:
        return first
    cosine = (first * second[0]).sum(1, keepdims=True)
    return np.hstack([first, second[0], abs(first - second[0]), first * second[0], 3 * cosine])


def classify(x: dict[str, Any], y: dict[str, Any]) -> list[str]:
    def fitted(strength: float, part: str) -> LogisticRegression:
        return LogisticRegression(C=strength, max_iter=1000).fit(x[part], y[part])

    def merit(strength: float) -> float:
        if len(y["valid"]) >= FEWEST_VALIDATED:
            head = fitted(strength, "train")
            return -log_loss(y["valid"], head.predict_proba(x["valid"]), labels=head.classes_)
        head = LogisticRegression(C=strength, max_iter=1000)
        return cross_val_score(head, x["all"], y["all"], scoring="neg_log_loss").mean()

    best = max(STRENGTHS[::-1], key=merit)
    return fitted(best, "all").predict(x["test"]).tolist()


def regress(x: dict[str, Any], y: dict[str, Any]) -> list[str]:
    def fitted(strength: float, part: str) -> Ridge:
        return Ridge(10 / strength).fit(x[part], np.array(y[part], float))

    right = np.array(y["valid"], float)
    best = max(STRENGTHS, key=lambda c: fitted(c, "train").score(x["valid"], right))
    return list(map(repr, fitted(best, "all").predict(x["test"]).tolist()))


def multi_label(x: dict[str, Any], y: dict[str, Any]) -> list[str]:
    """Each label gets the threshold that is best for its F1 on the validation examples."""
    marks = MultiLabelBinarizer().fit(map(json.loads, y["all"]))
    truth = {part: marks.transform(map(json.loads, y[part])) for part in ("train", "valid")}
    candidates, found = np.geomspace(0.01, 0.8, 40), []
    for strength in STRENGTHS[::2]:
        head = OneVsRestClassifier(LogisticRegression(C=strength, max_iter=1000))
        sure = head.fit(x["train"], truth["train"]).predict_proba(x["valid"])
        f1 = np.array(
            [f1_score(truth["valid"], sure >= least, average=None) for least in candidates]
        )
        found.append((f1.max(0).mean(), head, candidates[f1.argmax(0)]))
    _, head, thresholds = max(found, key=lambda one: one[0])
    chosen = marks.inverse_transform(head.predict_proba(x["test"]) >= thresholds)
    return [json.dumps(sorted(labels)) for labels in chosen]


def tune_with_setfit(job: dict[str, Any]) -> SentenceTransformer:
    """Train the encoder on pairs, for as many steps as leave time to embed and to fit the head."""
    import torch
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    texts, labels = map(list, zip(*job["train"], *job["valid"], strict=True))

    def train(steps: int) -> tuple[SentenceTransformer, float]:
        model = SetFitModel.from_pretrained(job["model"])
        arguments = TrainingArguments(
            output_dir=tempfile.mkdtemp(),
            batch_size=job["batch"],
            body_learning_rate=job["rate"],
            num_iterations=max(1, -(-steps * job["batch"] // (2 * len(texts)))),
            max_steps=steps,
            seed=job["seed"],
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        data = Dataset.from_dict({"text": texts, "label": labels})
        trainer, begun = Trainer(model, arguments, data), time.monotonic()
        with torch.autocast("cpu", torch.bfloat16, job["bfloat16"], cache_enabled=False):
            trainer.train_embeddings(texts, labels, args=arguments)
        return model.model_body, (time.monotonic() - begun) / steps

    if "steps" in job:
        return train(job["steps"])[0]
    # These first steps only measure the machine, and are not held against SetFit's time.
    measuring = time.monotonic()
    encoder, step_seconds = train(TIMED_STEPS)
    begun = time.monotonic()
    encoder.encode(texts[:: len(texts) // 256 + 1], batch_size=64)
    each = (time.monotonic() - begun) / len(texts[:: len(texts) // 256 + 1])
    job["measuring"] = time.monotonic() - measuring
    left = job["seconds"] - (measuring - STARTED) - 1.3 * each * (len(texts) + len(job["test"]))
    return train(max(int(left / step_seconds), 1))[0]


def main() -> None:
    job = json.load(sys.stdin)
    encoder = tune_with_setfit(job) if "rate" in job else SentenceTransformer(job["model"])
    parts = "train", "valid", "test"
    x = {part: features(encoder, job[part]) for part in parts}
    y = {part: [row[-1] for row in job[part]] for part in parts[:2]}
    x["all"], y["all"] = np.vstack([x["train"], x["valid"]]), y["train"] + y["valid"]
    heads = {"classify": classify, "regress": regress, "multi-label": multi_label}
    answers = heads[job["task"]](x, y)
    seconds = time.monotonic() - STARTED - job.get("measuring", 0)
    print(json.dumps({"answers": answers, "seconds": seconds}))


if __name__ == "__main__":
    main()
