"""Which of Transformers' tokenizer classes the zoo implements, and how each frames a text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from zoo_io.errors import InputError

REMEDY = "Choose a model with the tokenizer of BERT, RoBERTa, XLM-RoBERTa or GPT-2."


class TokenizerClass(NamedTuple):
    kind: str | None  # of its subword model; None if tokenizer.json alone defines the tokenizer
    gives_token_types: bool  # whether `token_type_ids` is among its `model_input_names`


# By name, without the suffix `Fast`.
CLASSES = {
    "BertTokenizer": TokenizerClass("WordPiece", True),
    "ConvBertTokenizer": TokenizerClass("WordPiece", True),
    "ElectraTokenizer": TokenizerClass("WordPiece", True),
    "MobileBertTokenizer": TokenizerClass("WordPiece", True),
    "SqueezeBertTokenizer": TokenizerClass("WordPiece", True),
    "DistilBertTokenizer": TokenizerClass("WordPiece", False),
    "RobertaTokenizer": TokenizerClass("BPE", False),
    "GPT2Tokenizer": TokenizerClass("BPE", False),
    "XLMRobertaTokenizer": TokenizerClass("Unigram", False),
    "CamembertTokenizer": TokenizerClass("Unigram", False),
    # The generic class as Transformers 4 and 5 save it. Only version 4 gave token types.
    "PreTrainedTokenizer": TokenizerClass(None, True),
    "TokenizersBackend": TokenizerClass(None, False),
}
# The class of a checkpoint that names none, by config.json's `model_type`.
USUAL_CLASSES = {
    "bert": "BertTokenizer",
    "distilbert": "DistilBertTokenizer",
    "roberta": "RobertaTokenizer",
    "xlm-roberta": "XLMRobertaTokenizer",
    "camembert": "CamembertTokenizer",
    "gpt2": "GPT2Tokenizer",
}


def tokenizer_class(name: str) -> TokenizerClass:
    """Look up a class by its name. Any other may split text in ways that no file describes."""
    if (found := CLASSES.get(name.removesuffix("Fast"))) is None:
        raise InputError(
            f"its tokenizer is a {name}, which is not supported, and another would give the model "
            f"other tokens than it was trained on. {REMEDY}"
        )
    return found


class Frame(NamedTuple):
    """What a post-processor makes of one text and of a pair, which are spelt `$A` and `$B`."""

    single: list[str]
    pair: list[str]
    second_segment: int  # the token type of `$B`


def read_frame(processor: Mapping[str, Any] | None) -> Frame | None:
    """Read tokenizer.json's `post_processor`. Return None if it adds no special tokens."""
    if not processor:
        return None
    if processor["type"] == "Sequence":
        return next(filter(None, map(read_frame, processor["processors"])), None)
    if processor["type"] in ("BertProcessing", "RobertaProcessing"):
        single = [processor["cls"][0], "$A", end := processor["sep"][0]]
        if processor["type"] == "BertProcessing":
            return Frame(single, [*single, "$B", end], 1)
        return Frame(single, [*single, end, "$B", end], 0)
    if processor["type"] != "TemplateProcessing":
        return None
    single, pair = (
        [
            piece["SpecialToken"]["id"]
            if "SpecialToken" in piece
            else f"${piece['Sequence']['id']}"
            for piece in processor[template]
        ]
        for template in ("single", "pair")
    )
    return Frame(single, pair, min(processor["pair"][pair.index("$B")]["Sequence"]["type_id"], 1))
