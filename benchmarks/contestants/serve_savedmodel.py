"""An export's `serving_default`, called as a user would: with TensorFlow alone."""

import os
from pathlib import Path

from stopwatch import Job, Work, in_batches, measure


def load(job: Job) -> Work:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(job["onednn"]))
    import tensorflow as tf
    import tensorflow_text  # noqa: F401 (it registers the tokenizer's ops)

    callers = job["cores"] if job["parallel"] == "batches" else 1
    # Compiled code runs in this pool, where a plain op with one thread runs in its caller.
    compiled = "xla" in job["form"] or "int8" in job["form"]
    threads = job["cores"] if job["parallel"] == "ops" else callers if compiled else 1
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(callers)
    model = tf.saved_model.load(str(Path(job["folder"], f"zoo-{job['form']}")))

    def serve(texts: list[str]) -> list[object]:
        found = model.signatures["serving_default"](text=tf.constant(texts))[job["output"]]
        return [one.decode() if isinstance(one, bytes) else one for one in found.numpy().tolist()]

    def lengths(texts: list[str]) -> list[int]:
        return model.signatures["tokenize"](text=tf.constant(texts))["length"].numpy().tolist()

    return in_batches(serve, job["batch"], callers, lengths if job["batch"] > 1 else None)


if __name__ == "__main__":
    measure(load)
