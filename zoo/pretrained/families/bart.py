"""BART (Lewis et al. 2020): BERT's layers on both sides."""

from zoo.pretrained.family import CheckpointFamily, Stack, TokenizerClass, attention_layers

PROJECTIONS = "q_proj k_proj v_proj out_proj"


def stack(side: str) -> Stack:
    return Stack(
        architecture="bert",
        options={
            "layers": f"{side}_layers",
            "width": "d_model",
            "heads": f"{side}_attention_heads",
            "feed_forward": f"{side}_ffn_dim",
            "activation": "activation_function",
            "dropout": "dropout",
            "attention_dropout": "attention_dropout",
            "max_positions": "max_position_embeddings",
        },
        defaults={"epsilon": 1e-5, **({"segments": 0} if side == "encoder" else {})},
        layers={
            "positions": f"{side}.embed_positions",
            "embedding_norm": f"{side}.layernorm_embedding",
        },
        block=f"{side}.layers",
        block_layers={
            **attention_layers("self_attention", "self_attn", PROJECTIONS),
            "around_self.norm": "self_attn_layer_norm",
            **attention_layers("cross_attention.source", "encoder_attn", PROJECTIONS),
            "around_cross.source.norm": "encoder_attn_layer_norm",
            "expand": "fc1",
            "contract": "fc2",
            "around_feed_forward.norm": "final_layer_norm",
        },
        # Its table has two rows more than config.json says.
        derived=lambda config: {"max_positions": config.get("max_position_embeddings", 1024) + 2},
    )


FAMILY = CheckpointFamily(
    model_types={"bart": TokenizerClass("BartTokenizer", "BPE")},
    prefix="model.",
    embeddings="shared.weight|encoder.embed_tokens.weight|decoder.embed_tokens.weight",
    encoder=stack("encoder"),
    decoder=stack("decoder"),
    output_bias="final_logits_bias",
    usual={"scale_embedding": False, "normalize_before": False, "add_final_layer_norm": False},
    unneeded=("embed_tokens.weight",),
    first_position=lambda _: 2,
)
