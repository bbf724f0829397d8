"""Record what Sentence Transformers computes, and the files that it stores beside an encoder.

Run it by hand, in an environment of its own with `torch` and `sentence-transformers`. It rewrites
`sentences/` beside this file. Each folder there goes over the tiny BERT of `record.py`.
"""

import json
import shutil
import tempfile
from pathlib import Path

import sentence_transformers
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.models import Dense, Normalize, Pooling, Transformer

HERE = Path(__file__).parent
REAL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ("The old dog sees the cat.", "A cat runs", "", "Two dogs, one cat? " * 150)
PROMPTS = {"query": "the dog ", "passage": "a cat "}
WIDTH = 8
OF_THE_ENCODER = ("config.json", "model.safetensors", "tokenizer.json", "README.md")


def variants():
    """Yield each one's name, its modules after the encoder, and its default prompt."""
    yield "first-token", [Pooling(WIDTH, "cls")], None
    every = ("max", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")
    yield "side-by-side", [Pooling(WIDTH, every, include_prompt=False)], "query"
    dense = [Dense(WIDTH, 6), Dense(6, 4, bias=False, activation_function=None)]
    yield "dense", [Pooling(WIDTH, "mean"), *dense, Normalize()], "passage"


def recorded(model, prompt_name=None):
    vectors = model.encode(list(TEXTS), prompt_name=prompt_name)
    return [[round(float(x), 5) for x in vector[:32]] for vector in vectors]


def write(path, outputs):
    made_with = f"sentence-transformers {sentence_transformers.__version__}"
    path.write_text(json.dumps({"made_with": made_with, **outputs}) + "\n")


def main():
    shutil.rmtree(HERE / "sentences", ignore_errors=True)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as encoder:
        stored = HERE / "tiny/bert"
        for path in [*stored.glob("*.json"), *(stored / "pretraining").iterdir()]:
            shutil.copy(path, encoder)
        for name, modules, prompt in variants():
            folder, body = HERE / "sentences" / name, Transformer(encoder, max_seq_length=12)
            SentenceTransformer(
                modules=[body, *modules], prompts=PROMPTS, default_prompt_name=prompt
            ).save(str(folder), create_model_card=False)
            model = SentenceTransformer(str(folder))
            outputs = {"default": recorded(model), "query": recorded(model, "query")}
            write(folder / "outputs.json", outputs)
            for file in OF_THE_ENCODER:
                (folder / file).unlink(missing_ok=True)
    outputs = {"model": REAL_MODEL, "default": recorded(SentenceTransformer(REAL_MODEL))}
    write(HERE / "sentences/real.json", outputs)


if __name__ == "__main__":
    main()
