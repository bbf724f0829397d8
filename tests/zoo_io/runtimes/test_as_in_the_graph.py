"""What runs around another format's model in Python gives what a SavedModel's graph gives."""

import functools

import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

import zoo
from zoo.tasks.translate.placeholders import Keeper
from zoo.text.files import write_tokenizer
from zoo.text.sentences import split_sentences
from zoo_io.runtimes import sentences
from zoo_io.runtimes.placeholders import KeptText
from zoo_io.runtimes.tokenizing import open_tokenizer

TEXTS = tf.TensorSpec([None], tf.string)
CHINESE = ["我们 今天去公园散步", "他们今天 去学校上课了", "我们去学校 ok"]


def made_of(*parts, most=12):
    return st.lists(st.sampled_from(parts), max_size=most).map("".join)


PROSE = made_of(
    *["It", "The", "dog", "ran", "Dr", "z", "B", "3", "1987", "I", "好", "と"],
    *[" ", ". "] * 4,
    *'.!?。」\n"',
    most=20,
)
MARKED = made_of("<b>", "</b>", "<i a='1'>", "{n}", "{0}", "%s", "one", "two", " ", " ", ".", ",")
SPELT = made_of(
    *[
        "one",
        "Two",
        "eins",
        "fünf",
        "我们",
        "学",
        "<s>",
        "[MASK]",
        "</s>",
        "<mask>",
        "'s",
        "12",
        "##e",
    ],
    *"  \t,.\u2581",
)


@functools.cache
def graph_of(function):
    return tf.function(function, input_signature=[TEXTS], autograph=False)


@settings(max_examples=200)
@given(PROSE)
def test_sentences_are_split_alike(text):
    expected = graph_of(split_sentences)([text]).text.numpy()
    assert sentences.split_sentences(text) == [sentence.decode() for sentence in expected]


def test_the_best_joins_of_sentences_are_kept():
    parts = [[("A.", -1.0), ("B.", -2.0)], [("好。", -1.0), ("D.", -1.5)], [("E.", 0.0)]]
    assert sentences.joined_outputs(parts, 2) == [("A. 好。E.", -2.0), ("A. D. E.", -2.5)]


@pytest.mark.parametrize("known", [(), ("<b>", "</b>", "{0}")])
def test_placeholders_are_kept_alike(known):
    @functools.partial(tf.function, input_signature=[TEXTS, TEXTS], autograph=False)
    def in_the_graph(source, line):
        def write(read):
            return {"text": line[:, None], "score": tf.zeros([1, 1]), "read": read}

        return Keeper(None, known, spells=False).around(write, source)

    @settings(max_examples=100)
    @given(MARKED, MARKED)
    def check(source, line):
        kept, expected = KeptText(source, known, lambda mark: False), in_the_graph([source], [line])
        assert kept.to_read == expected["read"][0].numpy().decode()
        assert kept.restored(line) == expected["text"][0, 0].numpy().decode()

    check()


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "bpe", "wordpiece", "unspaced"])
def test_a_tokenizers_file_gives_its_ids_and_its_text(kind, tiny_checkpoint, pairs, tmp_path):
    if kind in ("bpe", "wordpiece"):
        tokenizer = getattr(zoo.text, f"learn_{kind}")(pairs, 300)
    elif kind == "unspaced":
        tokenizer = zoo.text.learn_wordpiece(CHINESE, min_examples=1)
    else:
        folder, _ = tiny_checkpoint(kind, "masked-lm")
        tokenizer = zoo.Encoder.from_pretrained(folder).brought.tokenizer
    stored = open_tokenizer(tmp_path, write_tokenizer(tokenizer, tmp_path))

    @example("##e")
    @given(SPELT)
    def check(text):
        if kind == "xlm-roberta":  # The tiny one lacks the table that makes spaces of these.
            text = text.replace("\u2581", " ").replace("\t", " ")
        ids = tokenizer.encode([text])
        assert stored.encode([text]) == ids.to_list()
        if kind in ("bpe", "wordpiece", "unspaced"):
            assert (
                stored.text_of(*stored.tokens([text])) == tokenizer.decode(ids)[0].numpy().decode()
            )

    check()
