"""DistilBERT (Sanh et al. 2019)."""

from zoo.pretrained.families import bert
from zoo.pretrained.family import TokenizerClass, attention_layers, weight_and_bias

FAMILY = bert.FAMILY._replace(
    model_types={"distilbert": TokenizerClass("DistilBertTokenizer", "WordPiece", separators=1)},
    prefix="distilbert.",
    encoder=bert.FAMILY.encoder._replace(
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
            **attention_layers("self_attention", "attention", "q_lin k_lin v_lin out_lin"),
            "around_self.norm": "sa_layer_norm",
            "expand": "ffn.lin1",
            "contract": "ffn.lin2",
            "around_feed_forward.norm": "output_layer_norm",
        },
    ),
    heads={
        "pooler": weight_and_bias("pre_classifier"),
        "masked_lm": (
            "vocab_projector.bias",
            *weight_and_bias("vocab_transform"),
            *weight_and_bias("vocab_layer_norm"),
        ),
        "classifier": weight_and_bias("classifier"),
        "tagger": weight_and_bias("classifier"),
        "reader": weight_and_bias("qa_outputs"),
    },
    output_table="vocab_projector.weight",
)
