"""Learning a vocabulary from texts, or from examples that are tuples of texts."""

import collections
import io
import logging
import random
from collections.abc import Iterable, Sequence
from typing import Any

import sentencepiece
from tensorflow_text.tools.wordpiece_vocab import wordpiece_tokenizer_learner_lib as wordpiece

from zoo.errors import InputError
from zoo.text.placeholders import Protect, pattern_of, placeholders
from zoo.text.sentencepiece import SentencePieceTokenizer
from zoo.text.tokenizer import SPECIAL_PIECES, Tokenizer
from zoo.text.wordpiece import CONTINUATION, WordPieceTokenizer

Texts = Iterable[str | Sequence[str]]

SAMPLE_SIZE = 1_000_000
RESERVED = len(SPECIAL_PIECES) + 256  # SentencePiece vocabularies also hold every byte.

log = logging.getLogger(__name__)


def learn_bpe(texts: Texts, size: int = 4000, protect: Protect = False) -> Tokenizer:
    """Byte-pair encoding (Sennrich et al. 2016). Gives text back unchanged, outer spaces aside."""
    return _noting_size(_learn_sentencepiece("bpe", texts, size, protect), size)


def learn_unigram(texts: Texts, size: int = 4000, protect: Protect = False) -> Tokenizer:
    """A unigram model (Kudo 2018). Gives text back unchanged, outer spaces aside."""
    return _noting_size(_learn_sentencepiece("unigram", texts, size, protect), size)


def learn_characters(texts: Texts, size: int = 4000, protect: Protect = False) -> Tokenizer:
    """One id for each of the commonest characters; the others are spelt in bytes."""
    return _learn_sentencepiece("char", texts, size, protect)


def learn_wordpiece(texts: Texts, size: int = 4000) -> Tokenizer:
    """WordPiece (Wu et al. 2016). A word with a character that was never seen is `<unk>`."""
    counts = _word_counts(texts)
    alphabet = sorted({character for word in counts for character in word})
    letters = alphabet + [CONTINUATION + character for character in alphabet]
    _require(size, len(SPECIAL_PIECES) + len(letters), "every character, to start or go on a word")
    room = size - len(SPECIAL_PIECES)
    learnt = wordpiece.learn(
        list(counts.items()), room, [], lower_thresh=1, joiner=CONTINUATION, max_unique_chars=room
    )
    entries = list(dict.fromkeys(letters + learnt))[:room]
    return _noting_size(WordPieceTokenizer(entries), size)


def learn_words(texts: Texts, size: int = 4000) -> Tokenizer:
    """The commonest words between spaces; the others are `<unk>`."""
    _require(size, len(SPECIAL_PIECES) + 1, "the special ids and a word")
    commonest = _word_counts(texts).most_common()
    words = [word for word, _ in commonest if not word.startswith(CONTINUATION)]
    return _noting_size(WordPieceTokenizer(words[: size - len(SPECIAL_PIECES)]), size)


def _learn_sentencepiece(model_type: str, texts: Texts, size: int, protect: Protect) -> Tokenizer:
    sample = _sample(texts)
    characters = collections.Counter[str]()
    for text in sample:
        characters.update(" " + text)
    _require(size, RESERVED + 8, "the 256 bytes, the special ids and some characters")
    # Rare characters give way where there are too many: their bytes still spell them.
    whole = _protected(sample, protect, (size - RESERVED) // 4)
    room = (size - RESERVED - len(whole)) // (1 if model_type == "char" else 2)
    rare = {ord(character): " " for character, _ in characters.most_common()[room:]}
    symbols: dict[str, Any] = {"user_defined_symbols": whole} if whole else {}
    model = io.BytesIO()
    sentencepiece.set_min_log_level(2)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text.translate(rare) for text in sample),
        model_writer=model,
        model_type=model_type,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        max_sentence_length=1 << 16,
        **symbols,
        pad_id=0,
        unk_id=1,
        bos_id=2,
        eos_id=3,
        num_threads=1,  # The unigram trainer's result depends on the number of threads.
    )
    return SentencePieceTokenizer(model.getvalue(), escape=True)


def _protected(sample: Sequence[str], protect: Protect, most: int) -> list[str]:
    """The commonest placeholders, each of which is to be one piece."""
    pattern = pattern_of(protect)
    found = placeholders(pattern, sample).most_common() if pattern else []
    whole = [one.replace(" ", "\u2581") for one, _ in found if one not in SPECIAL_PIECES]
    if len(whole) > most:
        log.warning(
            f"Only the {most} commonest of {len(whole)} placeholders fit in one piece each."
        )
    return list(dict.fromkeys(whole[:most]))


def _sample(examples: Texts) -> list[str]:
    """At most `SAMPLE_SIZE` texts, drawn evenly in one pass, the same ones every time."""
    texts = (text for one in examples for text in ([one] if isinstance(one, str) else one))
    sample: list[str] = []
    chance = random.Random(0)
    for seen, text in enumerate(filter(None, (text.strip()[:4000] for text in texts))):
        if seen < SAMPLE_SIZE:
            sample.append(text)
        elif (place := chance.randrange(seen + 1)) < SAMPLE_SIZE:
            sample[place] = text
    if not sample:
        raise InputError("there is no text to learn a vocabulary from. Give at least one line.")
    return sample


def _word_counts(texts: Texts) -> collections.Counter[str]:
    # Bytes split at ASCII spaces alone, as the graph does; `str.split` knows many more.
    words = (word for text in _sample(texts) for word in text.encode().split())
    return collections.Counter(word.decode() for word in words)


def _require(size: int, least: int, needs: str) -> None:
    if size < least:
        raise InputError(f"a vocabulary of {size} cannot hold {needs}. Use size {least} or more.")


def _noting_size(tokenizer: Tokenizer, size: int) -> Tokenizer:
    if tokenizer.size < size:
        log.warning(f"The text allows {tokenizer.size} pieces: vocabulary shrunk from {size}.")
    return tokenizer
