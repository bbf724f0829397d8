"""`model.fit` on raw examples, from the same start each time."""

from collections.abc import Iterator
from typing import Any

import zoo  # isort: skip (it must come before TensorFlow)
from stopwatch import Job, Work, measure

from zoo.optimizers.named import adamw
from zoo.precision import computing_in


def load(job: Job) -> Work:
    with computing_in(job["precision"]):
        encoder = zoo.Encoder.from_pretrained(job["model"])
        model = zoo.Classifier(encoder, labels=job["labels"], **job["frozen"])
    model.compile(adamw(), schedule=zoo.Schedule(learning_rate=job["rate"], warmup_steps=10_000))
    state = [*model.trainable_weights, *model.optimizer.variables]
    start = [variable.numpy() for variable in state]

    def answers() -> Iterator[str]:
        yield from model.classify(job["asked"])

    def train(examples: list[Any]) -> Iterator[str]:
        for variable, value in zip(state, start, strict=True):
            variable.assign(value)
        batches = model.batches(list(map(tuple, examples)), job["tokens"])
        model.fit(batches, epochs=job["epochs"], verbose=0)
        return answers()

    return train


if __name__ == "__main__":
    measure(load)
