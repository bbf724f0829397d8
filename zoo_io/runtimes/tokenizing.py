"""An export's tokenizer file: a `tokenizer.json`, or a SentencePiece model."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import sentencepiece
import tokenizers

from zoo_io.options import Options

ASCII_SPACES = " \t\n\v\f\r"  # those at which TensorFlow strips and splits
# SentencePiece writes a space as U+2581, so it would give that character back as a space.
# It is spelt with the noncharacter U+FDD0 instead, the way JSON Pointer spells "/" with "~".
ESCAPES = (("\ufdd0", "\ufdd00"), ("\u2581", "\ufdd01"))
LANGUAGE_CODE = r"^>>(?s:.*?)<<"  # as in `>>deu<<`, which tells a model of several targets which


class TokenizerSettings(Options):
    """The part of `zoo.json` that says how a tokenizer's file is used."""

    file: str
    pad_id: int
    unknown_id: int
    start_id: int
    end_id: int
    separators: int = 1  # end ids between the two texts of a pair
    opens: bool = False  # whether a translator's source begins with the start id
    word_prefix: str = ""  # what makes a word by itself read as it does within a sentence
    strips: bool = False  # whether outer spaces are dropped
    escapes: bool = False  # whether U+2581 is spelt as `ESCAPES` says
    only_cuts: bool = (
        False  # whether the model's own vocabulary numbers the pieces, as Marian's does
    )


class FileTokenizer:
    vocabulary: Sequence[str]

    def __init__(self, settings: TokenizerSettings) -> None:
        self.settings = settings

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's ids, without start and end."""
        raise NotImplementedError

    def tokens(self, texts: Sequence[str]) -> list[list[str]]:
        return [[self.vocabulary[number] for number in ids] for ids in self.encode(texts)]

    def text_of(self, tokens: Sequence[str]) -> str:
        raise NotImplementedError

    def word_pieces(self, words: Sequence[str]) -> list[list[int]]:
        """Return at least one id for each word."""
        prefix, unknown = self.settings.word_prefix, self.settings.unknown_id
        return [ids or [unknown] for ids in self.encode([prefix + word for word in words])]


class JsonTokenizer(FileTokenizer):
    def __init__(self, path: Path, settings: TokenizerSettings) -> None:
        super().__init__(settings)
        self._tokenizer = tokenizers.Tokenizer.from_buffer(path.read_bytes())
        self.vocabulary = _Vocabulary(self._tokenizer)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        if len(texts) == 1:  # A batch would wake the library's threads.
            return [self._tokenizer.encode(texts[0], add_special_tokens=False).ids]
        found = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [encoding.ids for encoding in found]

    def text_of(self, tokens: Sequence[str]) -> str:
        ids = (self._tokenizer.token_to_id(token) for token in tokens)
        return str(self._tokenizer.decode([number for number in ids if number is not None]))


class _Vocabulary(Sequence[str]):
    """Listing 250,000 tokens would delay the first answer of a model that needs none of them."""

    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        self._tokenizer = tokenizer

    def __len__(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def __getitem__(self, number: Any) -> Any:
        if (token := self._tokenizer.id_to_token(number)) is None:
            raise IndexError(number)
        return token


class SentencePieceFile(FileTokenizer):
    def __init__(self, path: Path, settings: TokenizerSettings) -> None:
        super().__init__(settings)
        self._model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
        self.vocabulary = self._model.id_to_piece(list(range(len(self._model))))

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._model.encode(self._prepared(text)) for text in texts]

    def tokens(self, texts: Sequence[str]) -> list[list[str]]:
        if not self.settings.only_cuts:
            return super().tokens(texts)
        parts = (re.split(f"({LANGUAGE_CODE})", text) for text in texts)
        return [[*own[1:-1], *self._model.encode(own[-1], out_type=str)] for own in parts]

    def text_of(self, tokens: Sequence[str]) -> str:
        if self.settings.only_cuts:
            return "".join(tokens).replace("\u2581", " ")
        text = str(self._model.decode_pieces(list(tokens))) if tokens else ""
        for plain, escaped in reversed(ESCAPES) if self.settings.escapes else ():
            text = text.replace(escaped, plain)
        return text

    def _prepared(self, text: str) -> str:
        for plain, escaped in ESCAPES if self.settings.escapes else ():
            text = text.replace(plain, escaped)
        return text.strip(ASCII_SPACES) if self.settings.strips else text


def open_tokenizer(folder: Path, stored: Mapping[str, Any]) -> FileTokenizer:
    settings = TokenizerSettings.parse(stored)
    kind = JsonTokenizer if settings.file.endswith(".json") else SentencePieceFile
    return kind(folder / settings.file, settings)
