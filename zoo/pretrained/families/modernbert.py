"""ModernBERT (Warner et al. 2024)."""

from typing import Any

from zoo.pretrained.family import ZEROS, CheckpointFamily, Config, Stack, TokenizerClass
from zoo_io.errors import InputError


def _derived(config: Config) -> dict[str, Any]:
    """Transformers 5 spells the windows and the rotary bases otherwise than version 4."""
    kinds, every = config.get("layer_types"), config.get("global_attn_every_n_layers", 3)
    if kinds:
        full = [layer for layer, kind in enumerate(kinds) if kind == "full_attention"]
        every = full[1] if full[1:] else len(kinds)
        if full != list(range(0, len(kinds), every)):
            raise InputError("`layer_types` with unevenly spaced full attention is not supported.")
    options = {"global_every": every, "sliding_window": config.get("local_attention", 128) // 2}
    for ours, kind in (
        ("rotary_base", "full_attention"),
        ("sliding_rotary_base", "sliding_attention"),
    ):
        if rope := (config.get("rope_parameters") or {}).get(kind):
            if rope.get("rope_type", "default") != "default":
                raise InputError(f"`rope_parameters` of type {rope['rope_type']} is not supported.")
            options[ours] = rope["rope_theta"]
    return options | {"pooler": "mean" if config.get("classifier_pooling") == "mean" else "first"}


FAMILY = CheckpointFamily(
    model_types={"modernbert": TokenizerClass("TokenizersBackend", None)},
    prefix="model.",
    embeddings="embeddings.tok_embeddings.weight",
    encoder=Stack(
        architecture="modernbert",
        options={
            "layers": "num_hidden_layers",
            "width": "hidden_size",
            "heads": "num_attention_heads",
            "feed_forward": "intermediate_size",
            "dropout": "mlp_dropout",
            "attention_dropout": "attention_dropout",
            "epsilon": "norm_eps",
            "rotary_base": "global_rope_theta",
            "sliding_rotary_base": "local_rope_theta",
        },
        defaults={"preset": "base", "dropout": 0.0},
        layers={"embedding_norm": "embeddings.norm", "final_norm": "final_norm"},
        block="layers",
        block_layers={
            "self_attention.query self_attention.key self_attention.value": "attn.Wqkv",
            "self_attention.combine": "attn.Wo",
            "around_self.norm": "attn_norm",
            "expand gate": "mlp.Wi",
            "contract": "mlp.Wo",
            "around_feed_forward.norm": "mlp_norm",
        },
        derived=_derived,
    ),
    heads={
        "pooler": ("head.dense.weight", "head.norm.weight"),
        "masked_lm": (
            "decoder.bias",
            *("head.dense.weight", f"{ZEROS}head.dense.bias"),
            *("head.norm.weight", f"{ZEROS}head.norm.bias"),
        ),
        "classifier": ("classifier.weight", "classifier.bias"),
        "tagger": ("classifier.weight", "classifier.bias"),
    },
    refused_heads={"tagger": "a tagging head of two layers"},
    output_table="decoder.weight",
    usual={
        **dict.fromkeys(("attention_bias", "mlp_bias", "norm_bias", "classifier_bias"), False),
        **dict.fromkeys(("hidden_activation", "classifier_activation"), "gelu"),
        "rope_scaling": None,
    },
    window=512,  # It can read 8,192, but the memory grows with the square of that.
)
