"""OpenNMT-tf's models and loss in one traced step, spared its trainer's gradient accumulator."""

import os
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # TensorFlow 2.13 turns it on for few processors.

import numpy as np
import opennmt
import tensorflow as tf
from stopwatch import Job, Work, measure


def make_model(job: Job) -> opennmt.models.SequenceToSequence:
    width, shared = job["width"], opennmt.models.EmbeddingsSharingLevel.ALL
    embedders = [opennmt.inputters.WordEmbedder(width) for _ in range(2)]
    if job["architecture"] == "transformer":
        return opennmt.models.Transformer(
            *embedders,
            num_layers=tuple(job["layers"]),
            num_units=width,
            num_heads=4,
            ffn_inner_dim=4 * width,
            attention_dropout=0,
            ffn_dropout=0,
            share_embeddings=shared,
        )
    encoder = opennmt.encoders.LSTMEncoder(1, width // 2, bidirectional=True, dropout=0.1)
    bridge = opennmt.layers.DenseBridge
    decoder = opennmt.decoders.AttentionalRNNDecoder(1, width, bridge_class=bridge, dropout=0.1)
    return opennmt.models.SequenceToSequence(*embedders, encoder, decoder, share_embeddings=shared)


def load(job: Job) -> Work:
    if job["precision"] == "bfloat16":
        tf.keras.mixed_precision.set_global_policy("mixed_bfloat16")
    stored, pieces = (
        dict(np.load(Path(job["folder"], "batches.npz"))),
        Path(job["folder"], "pieces"),
    )
    pieces.write_text("".join(f"{number}\n" for number in range(job["pieces"] - 1)))
    model, optimizer = make_model(job), tf.keras.optimizers.legacy.Adam(1e-3)
    model.initialize(
        {"source_vocabulary": str(pieces), "target_vocabulary": str(pieces)},
        {"label_smoothing": 0.1, "average_loss_in_time": True},
    )

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)] * 2)
    def step(source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        def described(ids: tf.Tensor) -> dict[str, tf.Tensor]:
            length = tf.math.count_nonzero(ids, 1, dtype=tf.int32)
            return {"ids": tf.cast(ids, tf.int64), "length": length}

        labels = described(target)
        before = tf.pad(labels["ids"], [[0, 0], [1, 0]], constant_values=job["start_id"])[:, :-1]
        labels |= {"ids": before, "ids_out": labels["ids"]}
        return model.train(described(source), labels, optimizer)

    return lambda numbers: [
        float(step(stored[f"source{n}"], stored[f"target{n}"])) for n in numbers
    ]


if __name__ == "__main__":
    measure(load)
