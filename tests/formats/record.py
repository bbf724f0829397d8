"""Store tiny models of every task and architecture, with their answers, for later releases to open.

    python tests/formats/record.py EMPTY_FOLDER tests/formats/N

It is run once for each format, by the release that introduces it. Each model gets an archive of
`models/NAME`, with `model.keras`, `savedmodel` and `answers.json`. One that a recipe trained also
has `recipe.yaml`, and in `stopped/` the output folder as it stood halfway through training. The
recipes' data is in `data.tar.xz`.
"""

import base64
import io
import itertools
import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

import zoo  # isort: skip (it must come before TensorFlow)
import keras
import numpy as np
import pandas as pd
import safetensors.numpy
import tensorflow as tf
import yaml
from PIL import Image

import training
from training.loop.recorder import Recorder
from zoo.tasks.loading import load_as

ANIMALS = {"dog": "Hund", "cat": "Kater", "bird": "Vogel", "fish": "Fisch", "bear": "Bär"}
VERBS = {"runs": "rennt", "sleeps": "schläft", "eats": "frisst", "waits": "wartet"}
BLOCKS = dict(layers=1, width=8, heads=2, feed_forward=8)
CELLS = dict(width=8, embedding_width=8)
TEXTS = ["The dog runs.", "The cat eats. The bird waits.", "", "The bear sleeps. " * 90 + "A fish"]


def write_data():
    pairs = [
        (f"The {animal} {verb}.", f"Der {ANIMALS[animal]} {VERBS[verb]}.")
        for animal, verb in itertools.product(ANIMALS, VERBS)
    ] + [("The rarest zebra runs.", "Das seltenste Zebra rennt.")]
    rows = pd.DataFrame(pairs, columns=["text", "target"])
    rows["label"] = ["calm" if "sleeps" in text else "busy" for text in rows.text]
    rows["town"] = ["Graz", "Lyon"] * 10 + ["Zadar"]
    rows["visitors"] = [f"1,{200 + 30 * number}.5" for number in range(len(rows))]
    rows["photo"], rows["sound"] = "photo.png", "[[1, 2], [3, 5]]"
    rows.to_csv("table.csv", index=False)
    Image.fromarray(stripes()).save("photo.png")
    words = [text[:-1].split() for text in rows.text[:-1]]
    Path("text.txt").write_text("".join(f"{text}\n" for text in rows.text))
    Path("tags.iob").write_text("".join(f"{a} O\n{b} B-ANI\n{c} O\n\n" for a, b, c in words))
    Path("trees.mrg").write_text(
        "".join(f"(S (NP (DT {a}) (NN {b})) (VP (VBZ {c})))\n" for a, b, c in words)
    )
    days = pd.date_range("2024-01-01", periods=60, name="time")
    pd.DataFrame({"value": 100 + np.arange(60) % 7 * 3.5}, days).to_csv("series.csv")
    Path("images").mkdir()
    for number in range(120):
        pixels = np.zeros([8, 8], np.uint8)
        pixels[number % 8] = 130 + number
        Image.fromarray(pixels).save(f"images/{number}.png")
    write_roberta(Path("roberta"))


def stripes():
    return np.tile(np.arange(16, dtype=np.uint8) * 16, [8, 1])


def turned_photo():
    """A JPEG file whose EXIF tag says that it lies on its side."""
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(stripes()).save(file, "JPEG", exif=exif)
    return {"b64": base64.b64encode(file.getvalue()).decode()}


def write_roberta(folder):
    """A random checkpoint with two token types, and room for 18 tokens."""
    vocabulary = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", "the", ".", *ANIMALS, *VERBS]
    tables = {"word": len(vocabulary), "position": 20, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": [rows, 8] for name, rows in tables.items()}
    products = "attention.self.query attention.self.key attention.self.value attention.output.dense"
    for name in [*products.split(), "intermediate.dense", "output.dense"]:
        shapes |= {f"encoder.layer.0.{name}.weight": [8, 8], f"encoder.layer.0.{name}.bias": [8]}
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        shapes |= {f"{name}.LayerNorm.weight": [8], f"{name}.LayerNorm.bias": [8]}
    chance = np.random.default_rng(0)
    weights = {
        f"roberta.{name}": chance.normal(0, 0.7, shape).astype("float32")
        for name, shape in shapes.items()
    }
    config = dict(model_type="roberta", num_hidden_layers=1, hidden_size=8, type_vocab_size=2)
    config |= dict(num_attention_heads=2, intermediate_size=8, max_position_embeddings=20)
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    safetensors.numpy.save_file(weights, folder / "model.safetensors")


def recipes():
    """For each name: the recipe's own keys, its model, and the inputs to record answers for."""

    def reading(task, file, **columns):
        path = f"../../{file}"
        return {"task": task, "data": dict(train=path, valid=path, test=path, columns=columns)}

    def table(task, **columns):
        return reading(task, "table.csv", **columns)

    def blocks(architecture):
        return {"architecture": architecture, **BLOCKS}

    def cells(architecture, **options):
        return {"architecture": architecture, **CELLS, **options}

    texts, sources = {"text": TEXTS}, {"text": "text", "photo": "image", "sound": "vectors"}
    language = reading("language-model", "text.txt")
    return {
        "translate": (table("translate", source="text"), blocks("transformer"), texts),
        "record": (
            table("translate", record=["town", "visitors"]),
            cells("rnn", cell="gru"),
            {"text": ["Graz\t1,200", "Zadar\t1230.5", "Oslo\t"]},
        ),
        "sources": (
            table("translate", sources=sources) | {"training": {"max_length": 16}},
            blocks("transformer"),
            {
                "text": TEXTS[:1],
                "photo": [turned_photo()],
                "sound": [[[1.0, 2.0], [3.0, 4.0]]],
                "sound_length": [2],
            },
        ),
        "parse": (reading("parse", "trees.mrg"), cells("rnn"), {"text": ["The dog runs", "A"]}),
        "classify": (table("classify"), cells("hierarchical"), texts),
        "pairs": (
            table("classify", text_pair="town"),
            {"pretrained": "../../roberta"},
            {"text": TEXTS, "text_pair": ["the cat", "dog runs", "fish", "the bear eats."]},
        ),
        "tag": (reading("tag", "tags.iob"), blocks("roberta"), texts),
        "pretrain": (
            reading("pretrain", "text.txt"),
            blocks("bert"),
            {"text": ["The [MASK] runs."]},
        ),
        "gpt": (language, blocks("gpt"), texts),
        "elmo": (language, cells("elmo", layers=2), texts),
        "causal-bert": (language, blocks("bert"), texts),
        "forecast": (
            {"task": "forecast", "data": {"train": "../../series.csv"}}
            | {"forecast": {"history": 4, "horizon": 2}},
            cells("rnn", cell="elman"),
            {"history": [[[100.0], [103.5], [107.0], [110.5], [114.0], [117.5], [121.0]]]},
        ),
        "images": (
            {"task": "generate-images", "data": {"train": "../../images"}},
            {"architecture": "sagan", "width": 4, "noise": 4},
            {"seed": [1, 2]},
        ),
    }


def record_answers(folder, inputs, **more):
    def plain(value):
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, dict):
            return base64.b64decode(value["b64"])
        return value.decode() if isinstance(value, bytes) else value

    loaded = tf.saved_model.load(str(folder / "savedmodel"))
    tensors = {name: tf.constant(plain(value)) for name, value in inputs.items()}
    found = loaded.signatures["serving_default"](**tensors)
    outputs = {name: plain(tensor.numpy().tolist()) for name, tensor in found.items()}
    (folder / "answers.json").write_text(json.dumps({"inputs": inputs, "outputs": outputs, **more}))


def train(name, recipe, model, inputs):
    folder = Path("models", name)
    out, validated = folder / "finished", Recorder.validated

    def copy_when_halfway(recorder, *arguments):
        validated(recorder, *arguments)
        if not (folder / "stopped").exists():
            unwanted = shutil.ignore_patterns("logs", "savedmodels", "_data")
            shutil.copytree(out, folder / "stopped", ignore=unwanted)

    settings = {"validations": 2, "precision": "float32", **recipe.get("training", {})}
    recipe = recipe | {"budget": {"steps": 6}, "training": settings, "models": {"own": model}}
    if recipe["task"] not in ("forecast", "generate-images"):
        recipe["tokenizer"] = {"kind": "bpe", "size": 360}
    folder.mkdir(parents=True)
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    Recorder.validated = copy_when_halfway
    (training.compare if name == "classify" else training.train)(folder / "recipe.yaml", out)
    Recorder.validated = validated

    run = out / "runs/own/seed-1"
    shutil.copy(run / "model.keras", folder)
    for export in (out / "savedmodels").iterdir():
        own = folder if export.name == "own" else Path("models", export.name)
        if not (own / "savedmodel").exists():
            shutil.copytree(export, own / "savedmodel")
            curve = json.loads((run / "summary.json").read_text())["curve"]
            record_answers(own, inputs, **({"curve": curve} if own == folder else {}))
    shutil.rmtree(run / "logs")
    (out / "report.html").unlink(missing_ok=True)
    if name != "classify":  # One whole output folder is enough.
        shutil.rmtree(out)


def store(name, model, inputs):
    folder = Path("models", name)
    folder.mkdir()
    model.save(folder / "model.keras")
    model.export(folder / "savedmodel")
    record_answers(folder, inputs)


def pack(archives):
    groups = {path.name: [path] for path in Path("models").iterdir()}
    groups["data"] = sorted(set(Path().iterdir()) - {Path("models")})
    archives.mkdir()
    for name, paths in groups.items():
        with tarfile.open(archives / f"{name}.tar.xz", "w:xz") as archive:
            for path in paths:
                archive.add(path)


def main(folder, archives):
    archives = Path(archives).resolve()
    os.chdir(folder)
    write_data()
    for name, case in recipes().items():
        train(name, *case)
    pretrained, translator = "models/pretrain/model.keras", "models/translate/model.keras"
    store("embed", load_as(pretrained, "embed"), {"text": TEXTS[:3]})
    store("fill-mask", load_as(pretrained, "fill-mask"), {"text": ["The [MASK] runs."]})
    members = [keras.saving.load_model(translator, compile=False) for _ in range(2)]
    store("ensemble", zoo.Ensemble(members), {"text": TEXTS[:3]})
    pack(archives)


if __name__ == "__main__":
    main(*sys.argv[1:])
