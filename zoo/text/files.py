"""A tokenizer as a file for other programs: a `tokenizer.json`, or a SentencePiece model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tokenizers
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers, processors

from zoo.text.bert import LONGEST_WORD, BertTokenizer
from zoo.text.byte_level import ByteLevelTokenizer
from zoo.text.marian import MarianTokenizer
from zoo.text.sentencepiece import SentencePieceTokenizer
from zoo.text.special import SpecialTokens
from zoo.text.tokenizer import Tokenizer
from zoo.text.unigram import UnigramTokenizer
from zoo.text.wordpiece import SPACES, UNSPACED_WORD, WordPieceTokenizer
from zoo_io.defaults import SPECIAL_PIECES
from zoo_io.exports.formats import CannotHoldError
from zoo_io.runtimes.tokenizing import TokenizerSettings
from zoo_io.text.scripts import UNSPACED


def check_has_a_file(tokenizer: Tokenizer) -> None:
    kind = type(_subwords(tokenizer))
    if kind not in (*AS_JSON, SentencePieceTokenizer, MarianTokenizer):
        raise CannotHoldError(f"a {kind.__name__} runs only in TensorFlow.")


def write_tokenizer(tokenizer: Tokenizer, folder: Path, stem: str = "tokenizer") -> dict[str, Any]:
    """Write the file into the folder, and return its `TokenizerSettings` for `zoo.json`."""
    subwords: Any = _subwords(tokenizer)
    shared = TokenizerSettings.model_fields.keys() - {"file", "strips", "escapes", "only_cuts"}
    settings = {name: getattr(tokenizer, name) for name in shared}
    if type(subwords) in AS_JSON:
        settings["file"] = f"{stem}.json"
        whole = AS_JSON[type(subwords)](subwords, list(tokenizer.vocabulary))
        content = _with_special_tokens(whole, tokenizer).encode()
    else:
        settings |= {"file": f"{stem}.model", "strips": subwords.strips}
        settings["only_cuts"] = isinstance(subwords, MarianTokenizer)
        settings["escapes"] = getattr(subwords, "escape", False)
        content = subwords.subwords.proto
    (folder / settings["file"]).write_bytes(content)
    return TokenizerSettings.parse(settings).model_dump()


def _subwords(tokenizer: Tokenizer) -> Tokenizer:
    return tokenizer.subwords if type(tokenizer) is SpecialTokens else tokenizer


def _with_special_tokens(whole: tokenizers.Tokenizer, tokenizer: Tokenizer) -> str:
    """Add the tokens that a text can spell, and the frame that an encoder expects."""
    for content, _, lstrip, rstrip in getattr(tokenizer, "tokens", ()):
        if whole.token_to_id(content) is not None:
            added = tokenizers.AddedToken(content, lstrip=lstrip, rstrip=rstrip, normalized=False)
            (whole.add_tokens if content.isspace() else whole.add_special_tokens)([added])
    start, end = (whole.id_to_token(number) for number in (tokenizer.start_id, tokenizer.end_id))
    first = ["start"] * (tokenizer.start_id != tokenizer.pad_id) + ["$A", "end"]
    frame: list[Any] = [
        {"id": "start", "ids": [tokenizer.start_id], "tokens": [start]},
        {"id": "end", "ids": [tokenizer.end_id], "tokens": [end]},
    ]
    second = [*["end:1"] * (tokenizer.separators - 1), "$B:1", "end:1"]
    whole.post_processor = processors.TemplateProcessing(first, [*first, *second], frame)
    return str(whole.to_str())


def _numbered(pieces: Any) -> dict[str, int]:
    return {piece: number for number, piece in enumerate(pieces)}


def _stored_pieces(subwords: SentencePieceTokenizer) -> Any:
    return sentencepiece_model_pb2.ModelProto.FromString(subwords.subwords.proto)  # type: ignore[attr-defined]


def _bert(subwords: BertTokenizer, pieces: list[str]) -> tokenizers.Tokenizer:
    whole = tokenizers.Tokenizer(
        models.WordPiece(
            _numbered(pieces), unk_token=subwords.unknown, max_input_chars_per_word=LONGEST_WORD
        )
    )
    whole.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=subwords.split_ideographs,
        strip_accents=subwords.strip_accents,
        lowercase=subwords.lowercase,
    )
    whole.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    whole.decoder = decoders.WordPiece(cleanup=False)
    return whole


def _learnt_words(subwords: WordPieceTokenizer, pieces: list[str]) -> tokenizers.Tokenizer:
    # No word has a space beside other characters, so no text can spell these.
    spelt = [f" {piece}" for piece in SPECIAL_PIECES] + pieces[len(SPECIAL_PIECES) :]
    whole = tokenizers.Tokenizer(models.WordPiece(_numbered(spelt), unk_token=" <unk>"))
    whole.normalizer = normalizers.Sequence(
        [normalizers.Replace(Regex(SPACES), " "), normalizers.Replace(Regex(r"\A | \z"), "")]
    )
    word = UNSPACED_WORD if subwords.unspaced else "[^ ]+"
    whole.pre_tokenizer = pre_tokenizers.Split(Regex(word), "removed", invert=True)
    # A tab stands for a space of the text, while the spaces that joining added are removed.
    beside = rf" (?=[{UNSPACED}\t])|(?<=[{UNSPACED}\t]) " if subwords.unspaced else "\t"
    whole.decoder = decoders.Sequence(
        [
            decoders.Replace(" <unk>", "<unk>"),
            decoders.Replace(" ", "\t"),
            decoders.WordPiece(cleanup=False),
            decoders.Fuse(),
            decoders.Replace(Regex(r"\A##(?=[^ ])"), ""),
            decoders.Replace(Regex(beside), ""),
            decoders.Replace("\t", " "),
        ]
    )
    return whole


def _byte_level(subwords: ByteLevelTokenizer, pieces: list[str]) -> tokenizers.Tokenizer:
    """SentencePiece ranks a pair by what it spells, so each way to split a piece is a merge."""
    stored = _stored_pieces(subwords).pieces
    scores = {entry.piece: entry.score for entry in stored if entry.type == entry.NORMAL}
    merges = [
        (piece[:cut], piece[cut:])
        for piece in sorted(scores, key=scores.__getitem__, reverse=True)
        for cut in range(1, len(piece))
        if piece[:cut] in scores and piece[cut:] in scores
    ]
    whole = tokenizers.Tokenizer(models.BPE(_numbered(pieces), merges))
    if subwords.nfc:
        whole.normalizer = normalizers.NFC()
    whole.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=subwords.add_prefix_space)
    whole.decoder = decoders.ByteLevel()
    return whole


def _unigram(subwords: UnigramTokenizer, pieces: list[str]) -> tokenizers.Tokenizer:
    stored = _stored_pieces(subwords)
    scores = [entry.score for entry in stored.pieces] + [0.0] * len(pieces)
    scored = list(zip(pieces, scores, strict=False))
    whole = tokenizers.Tokenizer(models.Unigram(scored, subwords.unknown_id))
    if character_map := stored.normalizer_spec.precompiled_charsmap:
        whole.normalizer = normalizers.Precompiled(character_map)
    whole.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    whole.decoder = decoders.Metaspace()
    return whole


AS_JSON: dict[type, Callable[[Any, list[str]], tokenizers.Tokenizer]] = {
    BertTokenizer: _bert,
    WordPieceTokenizer: _learnt_words,
    ByteLevelTokenizer: _byte_level,
    UnigramTokenizer: _unigram,
}
