"""The modules that Sentence Transformers stores beside an encoder: pooling, dense layers, norm."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zoo.layers.sentence_pooling import SentenceOptions
from zoo.pretrained import hub
from zoo.pretrained.tensors import Tensors
from zoo.pretrained.tokenizer_files import read_json
from zoo_io.errors import InputError

# Earlier versions have a flag for each mode. Their results stand side by side in this order.
MODE_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
POOLED = "sentence_embedding"  # the name under which modules pass the vector on


class SentenceModules(NamedTuple):
    options: SentenceOptions
    weights: dict[str, np.ndarray]  # of the dense layers, in Keras's order
    prompts: Mapping[str, str]  # by name
    max_length: int | None


class UnsupportedModuleError(Exception):
    """The checkpoint makes its vector in a way that the zoo would get wrong."""


def read_sentence_modules(source: str) -> SentenceModules | None:
    """Return None for a checkpoint that has no pooling module, and so is no sentence encoder."""
    folder = hub.locate(source, [*hub.WITHOUT_WEIGHTS, *hub.SENTENCE_FILES])
    listed: Any = read_json(folder / "modules.json")
    modules = [(module["type"].rpartition(".")[2], module["path"]) for module in listed]
    kinds = [kind for kind, _ in modules]
    if "Pooling" not in kinds:
        return None
    if kinds[:2] != ["Transformer", "Pooling"] or not {"Dense", "Normalize"} >= set(kinds[2:]):
        raise UnsupportedModuleError(f"the modules {', '.join(kinds)}")
    paths = [path for _, path in modules[1:]]
    if any(not path or Path(path).name != path or path == ".." for path in paths):
        raise UnsupportedModuleError("a module that has no folder of its own")
    hub.locate_subfolders(source, paths)
    pooling, *configs = (read_json(folder / path / "config.json") for path in paths)
    if not pooling:
        raise UnsupportedModuleError(f"a pooling whose {paths[0]}/config.json is missing")

    steps: list[Any] = []
    weights: dict[str, np.ndarray] = {}
    for kind, path, config in zip(kinds[2:], paths[1:], configs, strict=True):
        names = {config.get(f"module_{end}_name") or POOLED for end in ("input", "output")}
        if names != {POOLED} or config.get("use_residual"):
            raise UnsupportedModuleError(f"a {kind} module with a residual or another input")
        steps.append(_dense_step(config) if kind == "Dense" else "normalize")
        if kind == "Dense":
            weights |= _dense_weights(folder / path, steps[-1]["use_bias"])

    encoder = read_json(folder / "sentence_bert_config.json")
    whole = read_json(folder / "config_sentence_transformers.json")
    prompts = {name: text or "" for name, text in (whole.get("prompts") or {}).items()}
    values = {
        "modes": _modes(pooling),
        "steps": steps,
        "prompt": prompts.get(whole.get("default_prompt_name"), ""),
        "pools_prompt": pooling.get("include_prompt", True),
        "lower_case": bool(encoder.get("do_lower_case")),
    }
    try:
        options = SentenceOptions.parse(values)
    except InputError as error:
        raise UnsupportedModuleError(f"a module that is not known here ({error})") from error
    # Later versions store the length with the tokenizer.
    length = read_json(folder / "tokenizer_config.json").get("model_max_length")
    return SentenceModules(options, weights, prompts, encoder.get("max_seq_length") or length)


def _modes(pooling: Mapping[str, Any]) -> list[str]:
    flagged = [mode for flag, mode in MODE_FLAGS.items() if pooling.get(flag)]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    return [modes] if isinstance(modes, str) else modes


def _dense_step(config: Mapping[str, Any]) -> dict[str, Any]:
    activation = config.get("activation_function", "Tanh").rpartition(".")[2].lower()
    return {
        "units": config.get("out_features"),
        "activation": "linear" if activation == "identity" else activation,
        "use_bias": config.get("bias", True),
    }


def _dense_weights(folder: Path, use_bias: bool) -> dict[str, np.ndarray]:
    if not (folder / "model.safetensors").exists():
        raise UnsupportedModuleError(f"a dense layer without {folder.name}/model.safetensors")
    tensors = Tensors(folder, "linear.")
    names = ("weight", "bias")[: 1 + use_bias]
    return {f"{folder.name}/{name}": tensors.read(name).T for name in names}
