"""MPNet (Song et al. 2020): RoBERTa's layers, with a bias for relative positions."""

from zoo.pretrained.families import roberta
from zoo.pretrained.family import TokenizerClass, attention_layers

ROBERTA = roberta.FAMILY.encoder

FAMILY = roberta.FAMILY._replace(
    model_types={"mpnet": TokenizerClass("MPNetTokenizer", "WordPiece")},
    prefix="mpnet.",
    encoder=ROBERTA._replace(
        layers={**ROBERTA.layers, "relative_bias": "encoder.relative_attention_bias"},
        block_layers={
            **ROBERTA.block_layers,
            **attention_layers("self_attention", "attention.attn", "q k v o"),
            "around_self.norm": "attention.LayerNorm",
        },
        derived=lambda _: {"positions": "learned-and-relative", "segments": 0},
    ),
    usual={"relative_attention_num_buckets": 32},  # Transformers uses 32 in any case.
    first_position=lambda _: 2,
)
