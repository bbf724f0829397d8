"""A learnt vocabulary holds nothing that only one example has."""

import base64
import hashlib
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from zoo import text
from zoo_io.defaults import SPECIAL_PIECES

SUBWORDS = [text.learn_bpe, text.learn_unigram, text.learn_wordpiece]
LEARNERS = [*SUBWORDS, text.learn_words, text.learn_characters]
SECRETS = ["Quillfeather", "4929173355018842", "xK9vTz7wQ"]
PRIVATE = "Quillfeather has the account 4929173355018842 and the password xK9vTz7wQ"
PUBLIC = ["she has the account", "he lost the password", "the card and the account"]


def learnt(tokenizer):
    """Return the entries of several characters, without the marks of their place in a word."""
    entries = [entry for entry in tokenizer.vocabulary if not entry.startswith("<0x")]
    plain = {entry.removeprefix("##").lstrip("▁") for entry in entries[len(SPECIAL_PIECES) :]}
    return {entry for entry in plain if len(entry) > 1}


@pytest.mark.parametrize("learn", LEARNERS)
def test_copies_repeats_and_the_two_sides_of_a_pair_are_one_example(learn):
    repeated = f"{PRIVATE} {PRIVATE}"
    copies = [(PRIVATE, repeated), (repeated, PRIVATE), (f" {PRIVATE}!", repeated.upper())] * 30
    tokenizer = learn(copies + [(line, line) for line in PUBLIC], 1000)
    assert all(any(entry in line for line in PUBLIC) for entry in learnt(tokenizer))
    config = tokenizer.get_config()
    stored = json.dumps(config).encode() + base64.b64decode(config.get("proto", ""))
    assert [secret for secret in SECRETS if secret.encode() in stored] == []


@pytest.mark.parametrize("learn", LEARNERS[:4])
def test_a_word_of_two_examples_stays(learn):
    assert {"account", "the"} <= learnt(learn([PRIVATE, *PUBLIC], 1000))


WORDS = st.sampled_from(["ab", "abc", "bca", "cab", "cc", "猫", "猫犬", "犬猫a", "แมว"])
LINES = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)


@pytest.mark.parametrize("learn", LEARNERS[:4])
@settings(max_examples=15)
@given(pairs=st.lists(st.tuples(LINES, LINES), min_size=1, max_size=6), least=st.integers(2, 3))
def test_each_entry_is_found_in_enough_distinct_examples(learn, pairs, least):
    distinct = {"\t".join(sorted(pair)) for pair in pairs}
    for entry in learnt(learn(pairs * 3, 300, min_examples=least)):
        assert sum(entry in example for example in distinct) >= least


@pytest.mark.parametrize("learn", [*SUBWORDS, text.learn_characters])
def test_a_single_example_is_still_spelt_in_characters(learn):
    tokenizer = learn([PRIVATE], 400)
    assert learnt(tokenizer) == set()
    assert tokenizer.decode(tokenizer.encode([PRIVATE])) == [PRIVATE]


def test_single_characters_stay_in_a_word_vocabulary_and_lost_words_are_noted(caplog):
    assert text.learn_words([f"{PRIVATE} é"]).vocabulary == (*SPECIAL_PIECES, "é")
    assert text.learn_words([PRIVATE]).encode(["the"]).to_list() == [[1]]
    assert "Most words of the text are found in fewer than 2 examples" in caplog.text


def test_a_cell_of_bytes_tells_examples_apart():
    examples = [(b"one image", "seven"), (b"another", "seven"), *[(b"a third", "nine")] * 2]
    assert learnt(text.learn_words(examples)) == {"seven"}


def test_a_records_categories_count_copies_in_the_same_way():
    examples = [("Quillfeather", "Hello"), ("Quillfeather", "hello!"), ("Jo", "Hi"), ("Jo", "Bye")]
    assert learnt(text.learn_records(examples, ["name"])) == {"name=", "name=jo"}


def test_a_placeholder_of_one_example_is_not_protected():
    lines = ['<a href="Quillfeather">%(count)d', "%(count)d left"]
    entries = learnt(text.learn_bpe(lines * 5, 400, protect=True))
    assert "%(count)d" in entries
    assert not any("Qu" in entry for entry in entries)


def invented_pairs():
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefgé", k=chance.randint(1, 7))) for _ in range(300)]
    lines = [" ".join(chance.choices(words, k=6)) for _ in range(100)]
    return [*zip(lines[::2], lines[1::2], strict=True), *[(PRIVATE * 70, "猫 犬が")] * 3]


@pytest.mark.parametrize("learn", SUBWORDS[:2])
def test_other_entries_take_the_places_of_those_that_are_dropped(learn):
    assert learn(invented_pairs(), 380).size == 380


@pytest.mark.parametrize(
    ("learn", "digest"),
    [
        (text.learn_bpe, "8ad159f4e2da"),
        (text.learn_unigram, "ea85f5362546"),
        (text.learn_wordpiece, "39ea7dedb513"),
        (text.learn_words, "1e237514e470"),
        (text.learn_characters, "fe7f408c1264"),
    ],
)
def test_min_examples_1_gives_the_vocabulary_that_a_checkpoint_of_format_1_has(learn, digest):
    """The digests are of the vocabularies that commit 20c3361 learns."""
    vocabulary = learn(invented_pairs(), 400, min_examples=1).vocabulary
    assert hashlib.sha256("\n".join(vocabulary).encode()).hexdigest()[:12] == digest


def test_min_examples_below_1_is_refused():
    with pytest.raises(zoo.InputError, match="Use 1 or more"):
        text.learn_bpe(PUBLIC, min_examples=0)
