"""BERT (Devlin et al. 2019)."""

from zoo.pretrained.family import (
    CheckpointFamily,
    Stack,
    TokenizerClass,
    attention_layers,
    weight_and_bias,
)

FAMILY = CheckpointFamily(
    model_types={"bert": TokenizerClass("BertTokenizer", "WordPiece", True, separators=1)},
    prefix="bert.",
    embeddings="embeddings.word_embeddings.weight",
    segments="embeddings.token_type_embeddings.weight",
    encoder=Stack(
        architecture="bert",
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
        layers={
            "positions": "embeddings.position_embeddings",
            "embedding_norm": "embeddings.LayerNorm",
        },
        block="encoder.layer",
        block_layers={
            **attention_layers(
                "self_attention", "attention", "self.query self.key self.value output.dense"
            ),
            "around_self.norm": "attention.output.LayerNorm",
            "expand": "intermediate.dense",
            "contract": "output.dense",
            "around_feed_forward.norm": "output.LayerNorm",
        },
    ),
    heads={
        "pooler": weight_and_bias("pooler.dense"),
        "masked_lm": (
            "cls.predictions.bias|cls.predictions.decoder.bias",
            *weight_and_bias("cls.predictions.transform.dense"),
            *weight_and_bias("cls.predictions.transform.LayerNorm"),
        ),
        "next_sentence": weight_and_bias("cls.seq_relationship"),
        "classifier": weight_and_bias("classifier"),
        "tagger": weight_and_bias("classifier"),
        "reader": weight_and_bias("qa_outputs"),
    },
    output_table="cls.predictions.decoder.weight",
)
