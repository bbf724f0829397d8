"""Learning a vocabulary from texts, or from examples that are tuples of texts.

An entry of more than one character must be found in at least `min_examples` distinct examples.
"""

import collections
import io
import logging
from collections.abc import Sequence
from typing import Any

import regex
import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tensorflow_text.tools.wordpiece_vocab import wordpiece_tokenizer_learner_lib as wordpiece

from zoo.text.sample import MIN_EXAMPLES, Sample, Texts
from zoo.text.sentencepiece import SentencePieceTokenizer
from zoo.text.tokenizer import Tokenizer
from zoo.text.wordpiece import CONTINUATION, WordPieceTokenizer, split_at_spaces, split_unspaced
from zoo_io.defaults import RESERVED, SPECIAL_PIECES
from zoo_io.errors import InputError
from zoo_io.text.placeholders import Protect, pattern_of, placeholders
from zoo_io.text.scripts import UNSPACED

WORD_START = "\u2581"  # how SentencePiece writes a space
# Text is split into characters if more than this share of it lies in rare runs without spaces.
MOST_LOST = 0.05

_UNSPACED = regex.compile(f"[{UNSPACED}]")

log = logging.getLogger(__name__)


def learn_bpe(
    texts: Texts, size: int = 4000, protect: Protect = False, *, min_examples: int = MIN_EXAMPLES
) -> Tokenizer:
    """Byte-pair encoding (Sennrich et al. 2016). Gives text back unchanged, outer spaces aside."""
    sample = Sample(texts, min_examples)
    return _noting_size(_learn_sentencepiece("bpe", sample, size, protect), size)


def learn_unigram(
    texts: Texts, size: int = 4000, protect: Protect = False, *, min_examples: int = MIN_EXAMPLES
) -> Tokenizer:
    """Learn a unigram model (Kudo 2018), which gives text back unchanged, outer spaces aside."""
    sample = Sample(texts, min_examples)
    return _noting_size(_learn_sentencepiece("unigram", sample, size, protect), size)


def learn_characters(
    texts: Texts, size: int = 4000, protect: Protect = False, *, min_examples: int = MIN_EXAMPLES
) -> Tokenizer:
    """Learn one id for each of the commonest characters; the others are spelt in bytes."""
    return _learn_sentencepiece("char", Sample(texts, min_examples), size, protect)


def learn_wordpiece(
    texts: Texts, size: int = 4000, *, min_examples: int = MIN_EXAMPLES
) -> Tokenizer:
    """WordPiece (Wu et al. 2016). A word with a character that was never seen is `<unk>`."""
    sample = Sample(texts, min_examples)
    counts, repeated, unspaced = _words(sample)
    alone = [word for word in sample.commonest(counts) if unspaced and _stands_alone(word)]
    for word in alone:
        del counts[word]
    alphabet = sorted({character for word in counts for character in word})
    letters = alphabet + [CONTINUATION + character for character in alphabet]
    _require(size, len(SPECIAL_PIECES) + len(letters), "every character, to start or go on a word")
    room = size - len(SPECIAL_PIECES)
    # Where room is short, the rarest characters without spaces leave a quarter of it to subwords.
    spare = room - len(letters)
    kept = alone[: spare - min(spare // 4, len(counts))]
    learnt = _learn_subwords(sample, counts, repeated, room - len(kept)) if counts else []
    if min_examples > 1:
        pieces = (entry.removeprefix(CONTINUATION) for entry in learnt)
        shared = sample.repeated_pieces(pieces, split_at_spaces)
        learnt = [entry for entry in learnt if entry.removeprefix(CONTINUATION) in shared]
    entries = list(dict.fromkeys(letters + kept + learnt))[:room]
    return _noting_size(WordPieceTokenizer(entries, unspaced), size)


def learn_words(texts: Texts, size: int = 4000, *, min_examples: int = MIN_EXAMPLES) -> Tokenizer:
    """Learn the commonest words between spaces; the others are `<unk>`."""
    _require(size, len(SPECIAL_PIECES) + 1, "the special ids and a word")
    sample = Sample(texts, min_examples)
    counts, repeated, unspaced = _words(sample)
    allowed = [word for word in sample.commonest(counts) if word in repeated or len(word) == 1]
    words = [word for word in allowed if not word.startswith(CONTINUATION)]
    if 2 * sum(counts[word] for word in allowed) < counts.total():
        log.warning(
            f"Most words of the text are found in fewer than {min_examples} examples, so a `word` "
            "vocabulary reads them as <unk>. The kind `bpe` spells any word."
        )
    return _noting_size(WordPieceTokenizer(words[: size - len(SPECIAL_PIECES)], unspaced), size)


def _words(sample: Sample) -> tuple[collections.Counter[str], set[str], bool]:
    """Return the words' counts, the repeated words, and whether to split text without spaces.

    Between spaces, such text has whole clauses, which seldom repeat. Each of its characters is then
    a word. Chinese or Thai that comes with spaces between its words keeps those words.
    """
    counts, repeated = sample.count(split_at_spaces), sample.repeated(split_at_spaces)
    rare = (word for word in counts if word not in repeated and len(word) > 1)
    lost = sum(counts[word] * len(_UNSPACED.findall(word)) for word in rare)
    if lost <= MOST_LOST * sum(count * len(word) for word, count in counts.items()):
        return counts, repeated, False
    return sample.count(split_unspaced), sample.repeated(split_unspaced), True


def _stands_alone(word: str) -> bool:
    return word == " " or bool(_UNSPACED.match(word))


def _learn_subwords(
    sample: Sample, counts: collections.Counter[str], repeated: set[str], room: int
) -> list[str]:
    """Run tensorflow-text's learner, with a word that few examples hold counted once."""
    # Its search for a threshold can end one below the lowest that it is given. With doubled counts,
    # that is still above a single occurrence.
    scale, lowest = (1, 1) if sample.min_examples == 1 else (2, 2 * sample.min_examples)
    scaled = [(word, scale * (count if word in repeated else 1)) for word, count in counts.items()]
    return wordpiece.learn(
        scaled, room, [], lower_thresh=lowest, joiner=CONTINUATION, max_unique_chars=room
    )


def _learn_sentencepiece(model_type: str, sample: Sample, size: int, protect: Protect) -> Tokenizer:
    characters = collections.Counter[str]()
    for text in sample.texts:
        characters.update(" " + text)
    _require(size, RESERVED + 8, "the 256 bytes, the special ids and some characters")
    # Rare characters give way where there are too many: their bytes still spell them.
    whole = _protected(sample, protect, (size - RESERVED) // 4)
    room = (size - RESERVED - len(whole)) // (1 if model_type == "char" else 2)
    rare = {ord(character): " " for character in sample.commonest(characters)[room:]}
    texts = [text.translate(rare) for text in sample.texts] if rare else sample.texts

    model = _train_sentencepiece(model_type, texts, size, whole)
    if sample.min_examples > 1:
        was_full = len(model.pieces) == size
        _keep_repeated(model, sample, size)
        if was_full and (dropped := size - len(model.pieces)):
            # Learn more than enough pieces to take the places of those that were dropped.
            model = _train_sentencepiece(model_type, texts, size + 3 * dropped, whole)
            _keep_repeated(model, sample, size)
    return SentencePieceTokenizer(model.SerializeToString(), escape=True)


def _train_sentencepiece(
    model_type: str, texts: Sequence[str], size: int, whole: Sequence[str]
) -> Any:
    """Return SentencePiece's `ModelProto`, in which each of `whole` is one piece."""
    symbols: dict[str, Any] = {"user_defined_symbols": whole} if whole else {}
    model = io.BytesIO()
    sentencepiece.set_min_log_level(2)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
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
    return sentencepiece_model_pb2.ModelProto.FromString(model.getvalue())  # type: ignore[attr-defined]


def _keep_repeated(model: Any, sample: Sample, size: int) -> None:
    """Drop the pieces that too few examples hold, and then the least useful ones beyond `size`.

    BPE can still reach every piece that is left: its two halves are found wherever it is, and were
    learnt before it.
    """

    def split(text: str) -> list[str]:
        return [WORD_START + word for word in text.replace(WORD_START, " ").split(" ")]

    # The trainer lists them best first.
    merged = [
        entry.piece for entry in model.pieces if entry.type == entry.NORMAL and len(entry.piece) > 1
    ]
    shared = sample.repeated_pieces(merged, split) if merged else set()
    room = size - (len(model.pieces) - len(merged))
    dropped = set(merged).difference([piece for piece in merged if piece in shared][:room])
    kept = [entry for entry in model.pieces if entry.piece not in dropped]
    model.ClearField("pieces")
    model.pieces.extend(kept)
    model.trainer_spec.vocab_size = len(kept)


def _protected(sample: Sample, protect: Protect, most: int) -> list[str]:
    """Return the commonest placeholders of several examples, each of which is to be one piece."""
    if not (pattern := pattern_of(protect)):
        return []
    shared = sample.repeated(lambda text: placeholders(pattern, [text]))
    whole = [
        found.replace(" ", WORD_START)
        for found in sample.commonest(placeholders(pattern, sample.texts))
        if found in shared and found not in SPECIAL_PIECES
    ]
    if len(whole) > most:
        log.warning(
            f"Only the {most} commonest of {len(whole)} placeholders fit in one piece each."
        )
    return list(dict.fromkeys(whole[:most]))


def _require(size: int, least: int, needs: str) -> None:
    if size < least:
        raise InputError(f"a vocabulary of {size} cannot hold {needs}. Use size {least} or more.")


def _noting_size(tokenizer: Tokenizer, size: int) -> Tokenizer:
    if tokenizer.size < size:
        log.warning(f"The text fills a vocabulary of only {tokenizer.size} tokens, not {size}.")
    return tokenizer
