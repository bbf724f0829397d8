"""Words and tokens are found where Python's slices have them."""

import random

import pytest
import tensorflow as tf

from zoo.pretrained.tokenizer_files import TokenizerFiles
from zoo.text.offsets import locate_tokens, locate_words
from zoo_io.text.raw_words import WORD, word_spans

PARTS = [*"aZé9.,'’&@-()猫ก\u0301😀 \t\n\u00a0", "U.S.", "'s", "http://a.b/c", "  "]


def test_the_graph_and_python_cut_raw_text_alike():
    chance = random.Random(0)
    texts = ["".join(chance.choices(PARTS, k=chance.randrange(12))) for _ in range(500)]
    words, starts, ends = locate_words(tf.constant(texts), WORD)
    spans = [span for text in texts for span in word_spans(text)]
    assert list(zip(starts.numpy(), ends.numpy(), strict=True)) == spans
    assert words.to_list() == [[text[a:b].encode() for a, b in word_spans(text)] for text in texts]


def test_punctuation_is_split_off_a_name_but_not_out_of_one():
    text = "(Microsoft)'s rival AT&T, of the U.S."
    words = ["(", "Microsoft", ")", "'s", "rival", "AT&T", ",", "of", "the", "U.S."]
    assert [text[start:end] for start, end in word_spans(text)] == words


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_each_token_covers_its_own_characters(family, tiny_checkpoint):
    tokenizer = TokenizerFiles(tiny_checkpoint(family, "tagger")[0]).build(1000)
    text = " é  dogs,\nthe"
    _, starts, ends = locate_tokens(tokenizer, tf.constant(["cat", text]))
    covered = [text[start:end] for start, end in zip(starts.numpy(), ends.numpy(), strict=True)]
    assert covered[-5:] == ["é", "dog", "s", ",", "the"]
