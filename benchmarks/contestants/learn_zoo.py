"""The manual's lines, from raw text to a `.keras` file."""

import json
import sys
import time
from pathlib import Path

import zoo  # isort: skip (it must come before TensorFlow)
import keras
from stopwatch import Job

from zoo.precision import computing_in


def learn(job: Job, folder: Path) -> Job:
    keras.utils.set_random_seed(job["seed"])
    pairs = zoo.data.read_parallel(folder / "train.source", folder / "train.target")
    shape = {key: job[key] for key in ("width", "feed_forward", "dropout")}
    with computing_in(job["precision"]):
        encoder = zoo.TransformerEncoder(layers=job["layers"][0], **shape)
        decoder = zoo.TransformerDecoder(layers=job["layers"][1], **shape)
        model = zoo.Translator(encoder, decoder, zoo.text.learn_bpe(pairs, job["pieces"]))
    model.compile(schedule={key: job[key] for key in ("learning_rate", "warmup_steps")})
    batches = model.batches(pairs, job["batch_tokens"], job["seed"])
    model.fit(batches.repeat(), steps_per_epoch=job["steps"], verbose=0)
    model.save(folder / "model.keras")
    finished = time.time()
    sources = zoo.data.read_lines(folder / "scored.source")
    return {"finished": finished, "outputs": model.translate(sources)}


if __name__ == "__main__":
    job = json.load(sys.stdin)
    print(json.dumps(learn(job, Path(job["folder"]))))
