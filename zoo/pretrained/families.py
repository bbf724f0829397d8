"""How each family of Hugging Face checkpoints names what the zoo's encoder has."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class CheckpointFamily(NamedTuple):
    """The names that a family of checkpoints gives to an encoder's options and weights.

    Stored names are without `prefix`. Alternatives stand between bars, and the first found wins.
    """

    architecture: str
    prefix: str
    options: Mapping[str, str]  # ours -> the key in config.json
    defaults: Mapping[str, Any]  # where config.json is silent
    block: str
    block_layers: Mapping[str, str]  # our attribute -> the stored layer
    heads: Mapping[str, tuple[str, ...]]  # the stored weights, in the order of ours
    tied: str  # the masked-LM head's copy of the embeddings
    skips_positions: bool = False  # RoBERTa counts positions from the padding id + 1.


def _layer(*names: str) -> tuple[str, str]:
    """Return the keys of the weight and the bias of a layer that has one of these names."""
    return "|".join(f"{name}.weight" for name in names), "|".join(f"{name}.bias" for name in names)


BERT = CheckpointFamily(
    architecture="bert",
    prefix="bert.",
    options={
        "layers": "num_hidden_layers",
        "width": "hidden_size",
        "heads": "num_attention_heads",
        "feed_forward": "intermediate_size",
        "activation": "hidden_act",
        "dropout": "hidden_dropout_prob",
        "attention_dropout": "attention_probs_dropout_prob",
        "epsilon": "layer_norm_eps",
        "max_positions": "max_position_embeddings",
        "segments": "type_vocab_size",
    },
    defaults={"preset": "base", "epsilon": 1e-12, "segments": 2},
    block="encoder.layer",
    block_layers={
        "self_attention.query": "attention.self.query",
        "self_attention.key": "attention.self.key",
        "self_attention.value": "attention.self.value",
        "self_attention.combine": "attention.output.dense",
        "around_self.norm": "attention.output.LayerNorm",
        "expand": "intermediate.dense",
        "contract": "output.dense",
        "around_feed_forward.norm": "output.LayerNorm",
    },
    heads={
        "pooler": _layer("pooler.dense"),
        "masked_lm": (
            "cls.predictions.bias|cls.predictions.decoder.bias",
            *_layer("cls.predictions.transform.dense"),
            *_layer("cls.predictions.transform.LayerNorm"),
        ),
        "next_sentence": _layer("cls.seq_relationship"),
        "classifier": _layer("classifier"),
        "tagger": _layer("classifier"),
    },
    tied="cls.predictions.decoder.weight",
)

ROBERTA = BERT._replace(
    architecture="roberta",
    prefix="roberta.",
    heads={
        # The first layer of RoBERTa's classifier is what BERT calls its pooler.
        "pooler": _layer("classifier.dense", "pooler.dense"),
        "masked_lm": (
            "lm_head.bias|lm_head.decoder.bias",
            *_layer("lm_head.dense"),
            *_layer("lm_head.layer_norm"),
        ),
        "classifier": _layer("classifier.out_proj"),
        "tagger": _layer("classifier"),
    },
    tied="lm_head.decoder.weight",
    skips_positions=True,
)

DISTILBERT = CheckpointFamily(
    architecture="bert",
    prefix="distilbert.",
    options={
        "layers": "n_layers",
        "width": "dim",
        "heads": "n_heads",
        "feed_forward": "hidden_dim",
        "activation": "activation",
        "dropout": "dropout",
        "attention_dropout": "attention_dropout",
        "max_positions": "max_position_embeddings",
    },
    defaults={"preset": "distilled"},
    block="transformer.layer",
    block_layers={
        "self_attention.query": "attention.q_lin",
        "self_attention.key": "attention.k_lin",
        "self_attention.value": "attention.v_lin",
        "self_attention.combine": "attention.out_lin",
        "around_self.norm": "sa_layer_norm",
        "expand": "ffn.lin1",
        "contract": "ffn.lin2",
        "around_feed_forward.norm": "output_layer_norm",
    },
    heads={
        "pooler": _layer("pre_classifier"),
        "masked_lm": (
            "vocab_projector.bias",
            *_layer("vocab_transform"),
            *_layer("vocab_layer_norm"),
        ),
        "classifier": _layer("classifier"),
        "tagger": _layer("classifier"),
    },
    tied="vocab_projector.weight",
)

# By config.json's `model_type`.
FAMILIES = {
    "bert": BERT,
    "distilbert": DISTILBERT,
    "roberta": ROBERTA,
    "xlm-roberta": ROBERTA,
    "camembert": ROBERTA,
}
ACTIVATIONS = {"gelu_new": "gelu-tanh", "gelu_pytorch_tanh": "gelu-tanh", "swish": "silu"}
