"""T5 (Raffel et al. 2020), and its gated form, which Flan-T5 has (Chung et al. 2022)."""

from typing import Any

from zoo.pretrained.family import CheckpointFamily, Config, Stack, TokenizerClass, attention_layers


def _feed_forward(config: Config) -> dict[str, Any]:
    kind = config.get("feed_forward_proj", "relu")
    activation = "gelu_new" if kind == "gated-gelu" else kind.removeprefix("gated-")
    return {"gated": kind.startswith("gated-"), "activation": activation}


def _of_encoder(config: Config) -> dict[str, Any]:
    return _feed_forward(config) | {"scaled_embeddings": False}


def _of_decoder(config: Config) -> dict[str, Any]:
    scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    return _feed_forward(config) | {"scaled_outputs": scaled}


def _stack(side: str, layers: str, last: str) -> Stack:
    """`last` is the block's sublayer that holds the feed-forward network."""
    return Stack(
        architecture="t5",
        options={
            "layers": layers,
            "width": "d_model",
            "heads": "num_heads",
            "head_width": "d_kv",
            "feed_forward": "d_ff",
            "dropout": "dropout_rate",
            "attention_dropout": "dropout_rate",
            "epsilon": "layer_norm_epsilon",
            "buckets": "relative_attention_num_buckets",
            "max_distance": "relative_attention_max_distance",
        },
        defaults={"preset": "small", "head_width": 64},
        layers={
            "relative_bias": f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias",
            "final_norm": f"{side}.final_layer_norm",
        },
        block=f"{side}.block",
        block_layers={
            **attention_layers("self_attention", "layer.0.SelfAttention", "q k v o"),
            "around_self.norm": "layer.0.layer_norm",
            **attention_layers("cross_attention.source", "layer.1.EncDecAttention", "q k v o"),
            "around_cross.source.norm": "layer.1.layer_norm",
            "expand": f"{last}.DenseReluDense.wi|{last}.DenseReluDense.wi_0",
            "gate": f"{last}.DenseReluDense.wi_1",
            "contract": f"{last}.DenseReluDense.wo",
            "around_feed_forward.norm": f"{last}.layer_norm",
        },
        derived=_of_decoder if side == "decoder" else _of_encoder,
    )


FAMILY = CheckpointFamily(
    model_types={"t5": TokenizerClass("T5Tokenizer", "Unigram", separators=1, opens=False)},
    prefix="",
    embeddings="shared.weight|encoder.embed_tokens.weight",
    encoder=_stack("encoder", "num_layers", "layer.1"),
    decoder=_stack("decoder", "num_decoder_layers|num_layers", "layer.2"),
    unneeded=("embed_tokens.weight", "EncDecAttention.relative_attention_bias.weight"),
    scales_scores=False,
    window=512,
)
