"""The tokenizers of a recipe's models."""

from typing import Any

from training.data.corpus import Corpus
from training.recipe.schema import TokenizerSettings
from zoo import text
from zoo_io.errors import at_key

LEARNERS: dict[str, Any] = {
    "bpe": text.learn_bpe,
    "unigram": text.learn_unigram,
    "wordpiece": text.learn_wordpiece,
    "character": text.learn_characters,
    "word": text.learn_words,
}


class Tokenizers:
    """Loads or learns each one once, for all models with the same settings."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._made: dict[tuple[TokenizerSettings, int | None], text.Tokenizer] = {}

    def get(
        self, settings: TokenizerSettings | None, fold: int | None = None
    ) -> text.Tokenizer | None:
        """A fold's tokenizer has not seen the examples that it holds out."""
        if settings is None:
            return None
        if (settings, fold) not in self._made:
            corpus = self._corpus if fold is None else self._corpus.fold(fold)
            self._made[settings, fold] = _make(settings, corpus)
        return self._made[settings, fold]


def _make(settings: TokenizerSettings, corpus: Corpus) -> text.Tokenizer:
    if settings.model is not None:
        return text.load_sentencepiece(settings.model)
    options: dict[str, Any] = {"protect": settings.protect} if settings.protect else {}
    with at_key("tokenizer.size"):
        learn = LEARNERS[settings.kind]
        return learn(corpus.texts(), settings.size, min_examples=settings.min_examples, **options)
