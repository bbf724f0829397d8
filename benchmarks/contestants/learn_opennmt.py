"""OpenNMT-tf's own runner, from raw text to a checkpoint."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # TensorFlow 2.13 turns it on for few processors.

import opennmt
import sentencepiece
import tensorflow as tf
from stopwatch import Job

FILES = ("train.source", "train.target", "scored.source")


def tokenize(given: Path, folder: Path, size: int) -> sentencepiece.SentencePieceProcessor:
    sentencepiece.SentencePieceTrainer.train(
        input=[str(given / name) for name in FILES[:2]],
        model_prefix=str(folder / "pieces"),
        vocab_size=size,
        model_type="bpe",
        character_coverage=1.0,
        minloglevel=2,
    )
    tokenizer = sentencepiece.SentencePieceProcessor(str(folder / "pieces.model"))
    for name in FILES:
        lines = tokenizer.encode((given / name).read_text().splitlines(), out_type=str)
        (folder / name).write_text("".join(" ".join(line) + "\n" for line in lines))
    pieces = ["<blank>", *tokenizer.id_to_piece(list(range(1, size)))]
    (folder / "vocabulary").write_text("".join(f"{piece}\n" for piece in pieces))
    return tokenizer


def make_runner(job: Job, folder: Path) -> opennmt.Runner:
    model = opennmt.models.Transformer(
        *(opennmt.inputters.WordEmbedder(job["width"]) for _ in range(2)),
        num_layers=tuple(job["layers"]),
        num_units=job["width"],
        num_heads=4,
        ffn_inner_dim=job["feed_forward"],
        dropout=job["dropout"],
        attention_dropout=0,
        ffn_dropout=0,
        share_embeddings=opennmt.models.EmbeddingsSharingLevel.ALL,
    )
    data = dict.fromkeys(["source_vocabulary", "target_vocabulary"], str(folder / "vocabulary"))
    data["train_features_file"], data["train_labels_file"] = (str(folder / n) for n in FILES[:2])
    params = {
        "optimizer": "Adam",
        "optimizer_params": {"beta_2": 0.98},
        "learning_rate": job["learning_rate"],
        "decay_type": "CosineAnnealing",
        "decay_params": {"max_step": job["steps"], "warmup_steps": job["warmup_steps"]},
        "label_smoothing": 0.1,
        "average_loss_in_time": True,
        "beam_width": 4,
        "length_penalty": 1.0,
        "maximum_decoding_length": 80,
    }
    train = {
        "batch_type": "tokens",
        "batch_size": job["batch_tokens"],
        "length_bucket_width": 2,
        "sample_buffer_size": -1,
        "max_step": job["steps"],
        "save_checkpoints_steps": job["steps"],
    }
    config = {"model_dir": str(folder / "run"), "data": data, "params": params, "train": train}
    config["infer"] = {"batch_size": 64, "length_bucket_width": 5}
    return opennmt.Runner(model, config, seed=job["seed"])


def learn(job: Job, folder: Path) -> Job:
    tokenizer = tokenize(Path(job["folder"]), folder, job["pieces"])
    runner = make_runner(job, folder)
    runner.train()
    finished = time.time()
    runner.infer(str(folder / FILES[2]), str(folder / "written"))
    lines = (folder / "written").read_text().splitlines()
    return {"finished": finished, "outputs": [tokenizer.decode(one.split()) for one in lines]}


if __name__ == "__main__":
    job = json.load(sys.stdin)
    if job["precision"] == "bfloat16":
        tf.keras.mixed_precision.set_global_policy("mixed_bfloat16")
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(learn(job, Path(folder))))
