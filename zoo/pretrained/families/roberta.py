"""RoBERTa (Liu et al. 2019), and its kin that differ only in their tokenizers."""

from zoo.pretrained.families import bert
from zoo.pretrained.family import TokenizerClass, weight_and_bias

FAMILY = bert.FAMILY._replace(
    model_types={
        "roberta": TokenizerClass("RobertaTokenizer", "BPE"),
        "xlm-roberta": TokenizerClass("XLMRobertaTokenizer", "Unigram"),
        "camembert": TokenizerClass("CamembertTokenizer", "Unigram"),
    },
    prefix="roberta.",
    encoder=bert.FAMILY.encoder._replace(architecture="roberta"),
    heads={
        # The first layer of RoBERTa's classifier is what BERT calls its pooler.
        "pooler": weight_and_bias("classifier.dense", "pooler.dense"),
        "masked_lm": (
            "lm_head.bias|lm_head.decoder.bias",
            *weight_and_bias("lm_head.dense"),
            *weight_and_bias("lm_head.layer_norm"),
        ),
        "classifier": weight_and_bias("classifier.out_proj"),
        "tagger": weight_and_bias("classifier"),
        "reader": weight_and_bias("qa_outputs"),
    },
    output_table="lm_head.decoder.weight",
    first_position=lambda config: config.get("pad_token_id", 1) + 1,
)
