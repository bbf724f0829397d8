"""CTranslate2 on the zoo's own weights, from text to text."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import sentencepiece
from stopwatch import Job, Work, measure


def convert(folder: Path, job: Job, pieces: list[str]) -> None:
    """`weights.npz` has the names that `decode.py` gives them."""
    weights, pre_norm = dict(np.load(folder / "weights.npz")), job["norm"] == "pre"
    spec = ctranslate2.specs.TransformerSpec.from_config(
        tuple(job["layers"]), job["heads"], pre_norm=pre_norm
    )

    def linear(spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([weights[f"{name}.kernel"].T for name in names])
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}.gain"], weights[f"{name}.bias"]

    def attention(spec: Any, name: str, fused: list[list[str]]) -> None:
        for part, names in zip(spec.linear, [*fused, ["combine"]], strict=True):
            linear(part, *(f"{name}.{one}" for one in names))
        norm(spec.layer_norm, f"{name}.norm")

    sides: Mapping[str, Any] = {"encoder": spec.encoder, "decoder": spec.decoder}
    for side, stack in sides.items():
        stack.position_encodings.encodings = weights["positions"]
        if pre_norm:
            norm(stack.layer_norm, f"{side}.norm")
        for number, layer in enumerate(stack.layer):
            block = f"{side}.{number}"
            attention(layer.self_attention, f"{block}.self", [["query", "key", "value"]])
            if side == "decoder":
                attention(layer.attention, f"{block}.cross", [["query"], ["key", "value"]])
            linear(layer.ffn.linear_0, f"{block}.expand")
            linear(layer.ffn.linear_1, f"{block}.contract")
            norm(layer.ffn.layer_norm, f"{block}.norm")
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = weights["table"]
    spec.decoder.projection.weight = weights["table"]
    spec.config.layer_norm_epsilon = job["epsilon"]
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.validate()
    spec.optimize()
    (folder / "ctranslate2").mkdir()
    spec.save(str(folder / "ctranslate2"))


def load(job: Job) -> Work:
    folder = Path(job["folder"])
    tokenizer = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
    if not (folder / "ctranslate2").exists():
        convert(folder, job, tokenizer.id_to_piece(list(range(len(tokenizer)))))
    translator = ctranslate2.Translator(
        str(folder / "ctranslate2"),
        compute_type=job["precision"],
        inter_threads=job["cores"] if job["parallel"] == "batches" else 1,
        intra_threads=job["cores"] if job["parallel"] == "ops" else 1,
    )
    room = job["max_length"] - 1

    def translate(texts: list[str]) -> list[str]:
        found = translator.translate_batch(
            [[*pieces[:room], "</s>"] for pieces in tokenizer.encode(texts, out_type=str)],
            max_batch_size=job["batch"],
            beam_size=job["beam"],
            max_decoding_length=room,
        )
        return [tokenizer.decode(one.hypotheses[0]).strip() for one in found]

    if job["batch"] == 1:
        return lambda texts: [translate([text])[0] for text in texts]
    return translate


if __name__ == "__main__":
    measure(load)
