"""Trials of a pretrained model's learning rate and batch, on the validation sets of four tasks.

    python benchmarks/fine_tuning.py [MODEL] [--tokens N]

Every trial starts from the same weights and reads the same number of tokens. No test set is used.
"""

import argparse
import dataclasses
import gc
from pathlib import Path

import numpy as np
import tensorflow as tf

from training.distributed.workers import Workers
from training.loop.fitting import compile_model
from training.loop.job import ComparisonJob
from training.recipe.loading import load_recipe
from training.store.checkpoints import training_state
from training.tasks.base import evenly_spaced
from zoo.optimizers.schedule import FollowSchedule, Schedule
from zoo_io.defaults import FINE_TUNING_TOKENS

DATA = {
    "banking77": ("classify", "accuracy"),
    "sst2": ("classify", "accuracy"),
    "sick": ("classify", "accuracy"),
    "goemotions": ("multi-label", "micro_f1"),
}
TRAINED, VALIDATED = 1500, 500  # examples
# Multiples of the default learning rate, and of the default batch.
TRIALS = (0.5, 1), (1, 1), (2.5, 1), (1, 0.5), (1, 2)


def trials(source: str, data: str, tokens: int) -> list[tuple[float, float]]:
    """Return each trial's validation score, and its loss after calibration."""
    task, metric = DATA[data]
    entry = {"pretrained": source, "freeze_embeddings": True}
    recipe = load_recipe({"task": task, "data": data, "metric": metric, "models": {"one": entry}})
    job = ComparisonJob(recipe, Path(), None, Workers(tf.distribute.get_strategy()), {})
    corpus = job.corpus.sampled(TRAINED)
    corpus = dataclasses.replace(corpus, valid=evenly_spaced(corpus.valid, VALIDATED))
    model_recipe = job.recipe.models["one"]
    model = job.trainer.build(model_recipe, None, seed=1)
    examples = list(corpus.examples())
    if recipe.task.starts_from_probe(model_recipe, corpus, model.encoder):
        job.trainer.probing.start(model, model_recipe, corpus, lambda done, count: None)
        examples += recipe.task.extra_examples(model_recipe, corpus)
    usual_rate = compile_model(model, model_recipe.training).learning_rate
    start = [variable.numpy() for variable in training_state(model)]
    answering, found = recipe.task.answering(corpus, metric), []
    for rate, batch in TRIALS:
        for variable, value in zip(training_state(model), start, strict=True):
            variable.assign(value)
        size = round(batch * FINE_TUNING_TOKENS)
        model.fit(
            model.plan_batches(examples, size).stream(seed=1),
            steps_per_epoch=tokens // size,
            callbacks=[FollowSchedule(Schedule(learning_rate=rate * usual_rate))],
            verbose=0,
        )
        outputs = answering.outputs(model, [example[:-1] for example in corpus.valid])
        assessed = answering.assess(outputs, corpus.valid)
        found.append((assessed["score"], assessed["calibrated_loss"]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--tokens", type=int, default=45_000)
    arguments = parser.parse_args()
    print("| Rate, batch |", " | ".join(f"× {rate}, × {batch}" for rate, batch in TRIALS), "|")
    losses = []
    for data in DATA:
        found = trials(arguments.model, data, arguments.tokens)
        cells = (f"{score:.1f} ({loss:.3f})" for score, loss in found)
        print(f"| {data} |", " | ".join(cells), "|", flush=True)
        losses.append([loss / min(loss for _, loss in found) for _, loss in found])
        gc.collect()
    print("| Loss over the lowest |", " | ".join(f"{x:.3f}" for x in np.mean(losses, axis=0)), "|")


if __name__ == "__main__":
    main()
