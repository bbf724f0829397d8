"""Which of Transformers' tokenizer classes the zoo implements, and how each frames a text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from zoo.pretrained.families import FAMILIES
from zoo.pretrained.family import TokenizerClass
from zoo_io.errors import InputError

REMEDY = "Choose a model that has the usual tokenizer of its family."

# The class of a checkpoint that names none, by config.json's `model_type`.
USUAL_CLASSES = {kind: family.model_types[kind] for kind, family in FAMILIES.items()} | {
    "gpt2": TokenizerClass("GPT2Tokenizer", "BPE")
}
BERT_ALIASES = ("ConvBert", "Electra", "MobileBert", "SqueezeBert")
CLASSES = {
    **{usual.name: usual for usual in USUAL_CLASSES.values()},
    **{f"{alias}Tokenizer": USUAL_CLASSES["bert"] for alias in BERT_ALIASES},
    # The generic class of Transformers 4. Unlike `TokenizersBackend`, it gives token types.
    "PreTrainedTokenizer": TokenizerClass("PreTrainedTokenizer", None, gives_token_types=True),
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
