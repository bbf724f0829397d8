"""How far the weights of 30 steps lie from one device's: with accumulation, replicas and workers.

python benchmarks/equal_weights.py [CASE...]

Each way runs in processes of its own, as a user's script inside `strategy.scope()` would.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import zoo.testing  # isort: skip (it must come before TensorFlow)
import keras
import numpy as np
import tensorflow as tf

from zoo.engine.objective import Loss
from zoo_cli.launcher import free_addresses

CHANCE = random.Random(0)
TEXTS = [" ".join(CHANCE.choices("abcdef", k=CHANCE.randint(1, 12))) for _ in range(60)]
# Neighbours in a batch have sources of one length, and targets of any.
PAIRS = [(text, " ".join(text.split()[:: -CHANCE.randint(1, 6)])) for text in TEXTS]
SIZES = dict(width=8, layers=1, dropout=0)
BLOCK = dict(SIZES, heads=2, feed_forward=8)
RNN = dict(SIZES, embedding_width=8, cell="gru")
TOKENS = 36  # Some batches have one example, and so nothing for the second replica.

KINDS = ["transformer", "rnn", "classify", "tag", "pretrain"]
WRONG = "meanofmeans-sgd"  # It shows that the comparison can fail.
CASES = [*(f"{kind}-{optimizer}" for optimizer in ("sgd", "muon") for kind in KINDS), WRONG]
WAYS = ["accumulation", "replicas", "workers"]


class MeanOfMeans(zoo.Translator):
    def batch_loss(self, batch: Any, training: bool) -> Loss:
        loss = super().batch_loss(batch, training)
        return Loss(loss.mean, tf.sign(loss.items))


def make(kind: str) -> tuple[Any, list[tuple[str, str]]]:
    words = zoo.text.learn_words(TEXTS, size=10)
    if kind == "rnn":
        return zoo.Translator(zoo.RNNEncoder(**RNN), zoo.RNNDecoder(**RNN), words), PAIRS
    if kind in ("transformer", "meanofmeans"):
        task = zoo.Translator if kind == "transformer" else MeanOfMeans
        return task(zoo.TransformerEncoder(**BLOCK), zoo.TransformerDecoder(**BLOCK), words), PAIRS
    encoder = zoo.BertEncoder(**BLOCK, attention_dropout=0)
    if kind == "pretrain":
        return zoo.Pretrainer(encoder, words, objective="tlm"), PAIRS
    model = (zoo.Tagger if kind == "tag" else zoo.Classifier)(encoder, words, labels="abcdef")
    model.dropout.rate = 0.0
    return model, [(text, text[::-1] if kind == "tag" else text[0]) for text in TEXTS]


def train(case: str, strategy: tf.distribute.Strategy, passes: int = 1) -> np.ndarray:
    """Its weights, and then its losses in training and validation."""
    kind, optimizer = case.split("-")
    with strategy.scope():
        keras.utils.set_random_seed(0)
        model, examples = make(kind)
        # Weights that start at zero would leave Muon only rounding errors to magnify.
        noise = np.random.default_rng(0)
        model.set_weights([one + noise.normal(0, 0.1, one.shape) for one in model.get_weights()])
        plain = keras.optimizers.SGD(0.1) if optimizer == "sgd" else None
        model.compile(plain, accumulation_steps=passes)
        batches = model.batches(examples, TOKENS)
        history = model.fit(batches.repeat().take(30), validation_data=batches, verbose=0).history
    weights = [weight.ravel() for weight in model.get_weights()]
    return np.concatenate([*weights, history["loss"], history["val_loss"]])


def train_here(way: str, cases: list[str]) -> dict[str, np.ndarray]:
    strategy = tf.distribute.get_strategy()
    if way == "workers":
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    if way == "replicas":
        zoo.testing.split_cpu()
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    return {case: train(case, strategy, 3 if way == "accumulation" else 1) for case in cases}


def train_apart(way: str, cases: list[str]) -> list[dict[str, np.ndarray]]:
    """The results of each process."""
    cluster = {"worker": free_addresses(2 if way == "workers" else 1)}
    with tempfile.TemporaryDirectory() as folder:
        outs, processes = [Path(folder, f"{n}.npz") for n in range(len(cluster["worker"]))], []
        for index, out in enumerate(outs):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            command = [sys.executable, __file__, *cases, "--way", way, "--out", str(out)]
            processes.append(subprocess.Popen(command, env=os.environ | {"TF_CONFIG": config}))
        if any([process.wait() for process in processes]):
            raise RuntimeError(f"training with {way} failed")
        return [dict(np.load(out)) for out in outs]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--way", choices=["one", *WAYS], help="only train, in this process")
    parser.add_argument("--out")
    given = parser.parse_args()
    if given.way:
        np.savez(given.out, **train_here(given.way, given.cases))
        sys.exit()
    (expected,) = train_apart("one", given.cases)
    for way in WAYS:
        results = train_apart(way, given.cases)
        for case in given.cases:
            gap = np.max([np.abs(found[case] - expected[case]) for found in results])
            print(f"{way:13}{case:18}{gap:.1e}", flush=True)
