"""A Hugging Face encoder in Transformers, or in ONNX Runtime after its own optimiser."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from stopwatch import Job, Work, in_batches, measure

INPUTS = ("input_ids", "attention_mask", "token_type_ids")

Encode = Callable[[dict[str, np.ndarray]], np.ndarray]


def in_pytorch(job: Job, threads: int) -> Encode:
    import torch
    import transformers

    torch.set_num_threads(threads)
    model = transformers.AutoModel.from_pretrained(job["model"], add_pooling_layer=False).eval()

    @torch.inference_mode()
    def encode(batch: dict[str, np.ndarray]) -> np.ndarray:
        tensors = {name: torch.from_numpy(ids) for name, ids in batch.items()}
        return model(**tensors).last_hidden_state.numpy()

    return encode


def convert(job: Job, folder: Path) -> None:
    import torch
    import transformers
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    class States(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = transformers.AutoModel.from_pretrained(
                job["model"], add_pooling_layer=False, attn_implementation="eager"
            )

        def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
            return self.model(**dict(zip(INPUTS, inputs, strict=True))).last_hidden_state

    example = tuple(torch.tensor([[1, 1, 1], [1, 1, 0]]) for _ in INPUTS)
    plain, axes = str(folder / "plain.onnx"), {name: {0: "batch", 1: "time"} for name in INPUTS}
    states = States().eval()
    torch.onnx.export(
        states, example, plain, input_names=[*INPUTS], dynamic_axes=axes, dynamo=False
    )
    sizes = states.model.config.num_attention_heads, states.model.config.hidden_size
    optimize_model(plain, "bert", *sizes).save_model_to_file(str(folder / "float32.onnx"))
    as_float = {"DefaultTensorType": 1}  # Fused ops hide the types of their outputs.
    quantize_dynamic(folder / "float32.onnx", folder / "int8.onnx", extra_options=as_float)


def in_onnx_runtime(job: Job, threads: int) -> Encode:
    import onnxruntime

    path = Path(job["folder"], f"{job['precision']}.onnx")
    if not path.exists():
        convert(job, path.parent)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    return lambda batch: session.run(None, batch)[0]


def load(job: Job) -> Work:
    import tokenizers

    callers = job["cores"] if job["parallel"] == "batches" else 1
    runtime = in_onnx_runtime if job["runtime"] == "onnx" else in_pytorch
    encode = runtime(job, job["cores"] // callers)
    tokenizer = tokenizers.Tokenizer.from_pretrained(job["model"])
    tokenizer.no_padding()  # MiniLM's file would pad every text to 128 tokens.

    def embed(texts: list[list[int]]) -> list[list[float]]:
        """The mean of each text's states, as the zoo's `embedding`."""
        ids = np.array([one + [0] * (len(texts[0]) - len(one)) for one in texts])
        mask = (ids != 0).astype(ids.dtype)
        states = encode(dict(zip(INPUTS, (ids, mask, 0 * ids), strict=True)))
        return ((states * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)).tolist()

    if job["batch"] == 1:
        return lambda texts: [embed([tokenizer.encode(text).ids])[0] for text in texts]
    work = in_batches(embed, job["batch"], callers)
    return lambda texts: work([one.ids for one in tokenizer.encode_batch_fast(texts)])


if __name__ == "__main__":
    measure(load)
