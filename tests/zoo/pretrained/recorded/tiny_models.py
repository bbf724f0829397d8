"""A tiny random Transformers model of each family, with its tokenizer. `record.py` uses these."""

import dataclasses
import json
import string
import tempfile
from collections.abc import Callable
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers

WORDS = ["the", "dog", "cat", "runs", "sees", "old"]
CHARACTERS = string.ascii_lowercase + "AT.,?"
# The epsilon is so large that any other changes the outputs.
EPSILON = 0.02
BERT_SIZES = dict(
    num_hidden_layers=2,
    hidden_size=8,
    num_attention_heads=2,
    intermediate_size=12,
    max_position_embeddings=40,
    layer_norm_eps=EPSILON,
)
DISTILBERT_SIZES = dict(n_layers=2, dim=8, n_heads=2, hidden_dim=12, max_position_embeddings=40)
GPT2_SIZES = dict(n_layer=2, n_embd=8, n_head=2, n_positions=40, layer_norm_epsilon=EPSILON)
MODERNBERT_SIZES = dict(
    BERT_SIZES, num_hidden_layers=3, norm_eps=EPSILON, local_attention=4, classifier_pooling="mean"
) | {"layer_types": ["full_attention", "sliding_attention", "full_attention"]}
T5_SIZES = dict(
    num_layers=2,
    num_decoder_layers=1,
    d_model=8,
    d_kv=6,
    num_heads=2,
    d_ff=12,
    layer_norm_epsilon=EPSILON,
    relative_attention_num_buckets=8,
    relative_attention_max_distance=10,
    decoder_start_token_id=0,
)
BART_SIZES = {
    f"{side}_{key}": value
    for side, layers in (("encoder", 2), ("decoder", 1))
    for key, value in (("layers", layers), ("attention_heads", 2), ("ffn_dim", 12))
} | dict(d_model=8, max_position_embeddings=40)


def numbered(tokens):
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}


def word_piece_vocabulary():
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    endings = [f"##{letter}" for letter in string.ascii_lowercase]
    return {"vocab": numbered([*special, *WORDS, *CHARACTERS.lower(), *endings])}


def byte_pair_vocabulary(*special):
    """Every byte, and merges that spell each word after a space, which is written `Ġ`."""
    merges = {(f"Ġ{word[:end]}", word[end]): None for word in WORDS for end in range(len(word))}
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    return {"vocab": numbered([*special, *alphabet, *map("".join, merges)]), "merges": [*merges]}


def unigram_vocabulary(*special):
    tokens = [*(f"▁{word}" for word in WORDS), "▁", *CHARACTERS]
    scored = [(token, -2 - number / 8) for number, token in enumerate(tokens)]
    return {"vocab": [*((token, 0.0) for token in special), *scored, ("<mask>", 0.0)]}


def modernbert_tokenizer():
    """Byte-level BPE after NFC, with tokens for runs of spaces."""
    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("unk", "cls", "sep", "pad", "mask")}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(**byte_pair_vocabulary()))
    backend.normalizer = tokenizers.normalizers.NFC()
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    backend.add_tokens(["   ", "  "])
    backend.add_special_tokens(
        [tokenizers.AddedToken(t, lstrip=t == "[MASK]") for t in roles.values()]
    )
    marks = [(mark, backend.token_to_id(mark)) for mark in ("[CLS]", "[SEP]")]
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", marks
    )
    return transformers.TokenizersBackend(tokenizer_object=backend, **roles)


def marian_tokenizer():
    """The two sides cut words differently, and share one vocabulary."""
    folder, pieces = Path(tempfile.mkdtemp()), []
    for side, words in (("source", WORDS[:3]), ("target", WORDS[3:])):
        with (folder / f"{side}.spm").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter([*words * 9, *CHARACTERS[:-1]]),
                model_writer=file,
                vocab_size=45,
                hard_vocab_limit=False,
                character_coverage=1.0,
                normalization_rule_name="identity",
            )
        model = sentencepiece.SentencePieceProcessor(str(folder / f"{side}.spm"))
        pieces += map(model.id_to_piece, range(3, len(model)))
    vocabulary = numbered(["</s>", "<unk>", ">>deu<<", "?", *sorted(pieces), "<pad>"])
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    return transformers.MarianTokenizer(*files)


@dataclasses.dataclass(frozen=True)
class Head:
    """`auto_class` ends the name of Transformers' class, and `config` goes into config.json."""

    auto_class: str
    config: dict = dataclasses.field(default_factory=dict)


def labels(*names):
    return {"id2label": dict(enumerate(names)), "label2id": numbered(names)}


HEADS = {
    "masked-lm": Head("MaskedLM"),
    "classifier": Head("SequenceClassification", labels("NO", "MAYBE", "YES")),
    "tagger": Head("TokenClassification", labels("O", "B-PET", "I-PET")),
    "pretraining": Head("PreTraining"),
    # As in the cross-encoders that rerank, only the single output shows that this is a regression.
    "regression": Head("SequenceClassification", labels("LABEL_0")),
    "multi-label": Head(
        "SequenceClassification",
        labels("joy", "anger", "fear") | {"problem_type": "multi_label_classification"},
    ),
    "language-model": Head("CausalLM"),
    "translator": Head("Seq2SeqLM"),
    "gated": Head("Seq2SeqLM", {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
}
ENCODER_HEADS = ("masked-lm", "classifier", "tagger")
SCORING_HEADS = ("regression", "multi-label")


@dataclasses.dataclass(frozen=True)
class TinyFamily:
    make_tokenizer: Callable[[], transformers.PreTrainedTokenizerBase]
    config: dict
    heads: tuple[str, ...] = ENCODER_HEADS
    activation_key: str = "hidden_act"
    embedding_scale: float = 0.5
    generation: dict = dataclasses.field(default_factory=dict)


ROBERTA_TOKENS = ("<s>", "<pad>", "</s>", "<unk>")
CAMEMBERT_TOKENS = ("<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<unk>NOTUSED", "<s>", "</s>")
# By config.json's `model_type`.
TINY_FAMILIES = {
    "bert": TinyFamily(
        lambda: transformers.BertTokenizer(**word_piece_vocabulary()),
        BERT_SIZES,
        (*ENCODER_HEADS, *SCORING_HEADS, "pretraining"),
    ),
    "distilbert": TinyFamily(
        lambda: transformers.DistilBertTokenizer(**word_piece_vocabulary()),
        DISTILBERT_SIZES,
        activation_key="activation",
        # Its epsilon is always 1e-12, which differs from 1e-5 only for very small embeddings.
        embedding_scale=0.005,
    ),
    "roberta": TinyFamily(
        lambda: transformers.RobertaTokenizer(**byte_pair_vocabulary(*ROBERTA_TOKENS, "<mask>")),
        BERT_SIZES | {"type_vocab_size": 1},
    ),
    "xlm-roberta": TinyFamily(
        lambda: transformers.XLMRobertaTokenizer(**unigram_vocabulary(*ROBERTA_TOKENS)),
        BERT_SIZES | {"type_vocab_size": 1},
        (*ENCODER_HEADS, *SCORING_HEADS),
    ),
    "camembert": TinyFamily(
        lambda: transformers.CamembertTokenizer(**unigram_vocabulary(*CAMEMBERT_TOKENS)),
        BERT_SIZES | {"type_vocab_size": 2},  # Transformers leaves the second one unused.
    ),
    "mpnet": TinyFamily(
        lambda: transformers.MPNetTokenizer(
            vocab=numbered([*ROBERTA_TOKENS, "<mask>", *word_piece_vocabulary()["vocab"]])
        ),
        BERT_SIZES,
    ),
    "modernbert": TinyFamily(modernbert_tokenizer, MODERNBERT_SIZES, activation_key="unread"),
    "t5": TinyFamily(
        lambda: transformers.T5Tokenizer(
            unigram_vocabulary("<pad>", "</s>", "<unk>")["vocab"][:-1], extra_ids=0
        ),
        T5_SIZES,
        ("translator", "gated"),
    ),
    "bart": TinyFamily(
        lambda: transformers.BartTokenizer(**byte_pair_vocabulary(*ROBERTA_TOKENS, "<mask>")),
        BART_SIZES,
        ("translator",),
        generation=dict(forced_bos_token_id=0, no_repeat_ngram_size=2),
    ),
    "marian": TinyFamily(
        marian_tokenizer,
        BART_SIZES | dict(scale_embedding=True, activation_function="swish"),
        ("translator",),
        generation=dict(no_repeat_ngram_size=3),
    ),
    "gpt2": TinyFamily(
        lambda: transformers.GPT2Tokenizer(**byte_pair_vocabulary("<|endoftext|>")),
        GPT2_SIZES,
        ("language-model",),
    ),
}


def make_model(model_type, head_name, tokenizer):
    """Return a model whose every weight is random, and large enough to change the outputs."""
    family, head = TINY_FAMILIES[model_type], HEADS[head_name]
    special_ids = {
        key: getattr(tokenizer, key) for key in ("pad_token_id", "bos_token_id", "eos_token_id")
    }
    # One head has another activation than the family's default, so that the key must be read.
    activation = {family.activation_key: "gelu_new"} if head_name == "tagger" else {}
    settings = family.config | head.config | special_ids | activation
    if model_type == "marian":
        settings["decoder_start_token_id"] = tokenizer.pad_token_id
    config = transformers.AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **settings)
    model = getattr(transformers, f"AutoModelFor{head.auto_class}").from_config(config)

    torch.manual_seed(0)
    with torch.no_grad():
        for module in model.modules():
            scale = family.embedding_scale if isinstance(module, torch.nn.Embedding) else 0.5
            for name, weight in module.named_parameters(recurse=False):
                is_gain = type(module).__name__.endswith("LayerNorm") and name == "weight"
                if "Sinusoidal" not in type(module).__name__:
                    weight.normal_(float(is_gain), 0.2 if weight.ndim == 1 else scale)
        # An output layer that shares the embeddings has overwritten them at its own scale.
        model.get_input_embeddings().weight.normal_(0, family.embedding_scale)
        if hasattr(model, "vocab_layer_norm"):  # It makes up for DistilBERT's small embeddings.
            model.vocab_layer_norm.weight *= 0.5 / family.embedding_scale
        if head_name == "gated":
            model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
        if model_type == "marian":
            model.final_logits_bias.normal_()
    if head.auto_class == "Seq2SeqLM":
        # A random model would write special tokens, of which the text shows nothing.
        rules = dict(min_length=5, max_length=9, bad_words_ids=[[tokenizer.pad_token_id]])
        model.generation_config.update(**rules, **family.generation)
        model.generation_config.update(forced_eos_token_id=tokenizer.eos_token_id)
    return model
