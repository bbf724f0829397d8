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


def make_tokenizer(settings: TokenizerSettings, corpus: Corpus) -> text.Tokenizer:
    """Load it, or learn it from the corpus's training examples."""
    if settings.model is not None:
        return text.load_sentencepiece(settings.model)
    options: dict[str, Any] = {"protect": settings.protect} if settings.protect else {}
    with at_key("tokenizer.size"):
        learn = LEARNERS[settings.kind]
        return learn(corpus.texts(), settings.size, min_examples=settings.min_examples, **options)
