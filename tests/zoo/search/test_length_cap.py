"""A model that repeats itself stops at a length that its source and its training data set."""

import collections

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from nltk.tree import Tree

import zoo
from zoo.search.length_cap import LengthCap

SMALL = dict(layers=1, width=16, heads=2, feed_forward=16, dropout=0)
PAIRS = [("a a a", "b b b"), ("a " * 7, "b " * 7)]
# With the end token, their lengths are 4 and 8 on both sides. So the ratio is 1.5, the extra
# allowance ⌈1.25 × 5⌉ + 5 = 12, and that ends at ⌈1.25 × 8⌉ + 5 = 15.
MOST_WORDS = {"a": 14, "a " * 19: 29, "a " * 59: 79}  # The last is max_length's.


def sides():
    return zoo.TransformerEncoder(**SMALL), zoo.TransformerDecoder(**SMALL)


def repeating(model, piece):
    """Make `piece` by far the likeliest at every step, and the end the least likely."""
    tokenizer, step = model.target_tokenizer, model.step
    ids = np.arange(tokenizer.size)
    bonus = 50.0 * (ids == tokenizer.vocabulary.index(piece)) - 50.0 * (ids == tokenizer.end_id)

    def biased_step(*arguments):
        log_probs, state = step(*arguments)
        return tf.nn.log_softmax(log_probs + bonus.astype("float32")), state

    model.step = biased_step
    return model


def translator(*data_sets):
    model = zoo.Translator(*sides(), zoo.text.learn_words(PAIRS, 6), max_length=80, beam=1)
    for pairs in data_sets:
        model.plan_batches(pairs, 100)
    return model


def count_words(lines):
    return [len(line.split()) for line in lines]


lengths = st.tuples(st.integers(1, 200), st.integers(1, 200))


@given(st.lists(lengths, min_size=1, max_size=20), st.lists(lengths, min_size=1, max_size=20))
def test_every_training_pair_fits_with_room_to_spare(earlier, later):
    caps = [LengthCap.fitted(collections.Counter(pairs)) for pairs in (earlier, later)]
    sources, targets = np.array(earlier + later).T
    assert all(LengthCap.covering(*caps).limits(sources).numpy() >= targets + 5)


def test_a_few_misaligned_pairs_do_not_lift_the_cap_of_a_large_corpus():
    assert LengthCap.fitted({(10, 10): 50_000, (2, 250): 3}).limits([10]) < 30


@pytest.mark.slow
def test_searching_sampling_and_xla_stop_at_each_sources_own_cap():
    model, expected = repeating(translator(PAIRS), "b"), list(MOST_WORDS.values())
    assert count_words(model.translate(list(MOST_WORDS))) == expected
    assert count_words(model.sample(list(MOST_WORDS))) == expected
    compiled = model.signatures(xla=True)["serving_default"].function(["a"])
    assert count_words(compiled["text"].numpy()) == expected[:1]


@pytest.mark.slow
def test_an_ensemble_may_write_what_any_member_may():
    ensemble = zoo.Ensemble([translator(PAIRS), translator([("a", "b " * 19)])])
    for member in ensemble.members:
        repeating(member, "b")
    assert count_words(ensemble.translate(["a"])) == [1.5 * 20 - 1]


@pytest.mark.slow
def test_only_training_data_counts_and_a_later_set_adds_to_it():
    model, long = translator(), [("a", "b " * 40)]
    model.compile(run_eagerly=True)
    assert model.length_cap is None
    model.fit(model.batches(PAIRS), validation_data=model.batches(long), verbose=0)
    assert model.length_cap == LengthCap(ratio=1.5, extra=12, longest=15)
    model.plan_batches(PAIRS, 100)
    assert len(model.options.trained_on) == 1

    assert count_words(repeating(model, "b").translate(["a"])) == [14]
    model.plan_batches(long, 100)
    model.plan_batches([("a a a", "b")], 100)
    assert count_words(model.translate(["a"]))[0] > 40


@pytest.mark.slow
def test_a_parser_that_only_opens_brackets_still_ends_its_tree_within_the_cap():
    examples = [("a b", "(S (X a) (X b))")]  # 2 words, and 5 symbols with the end
    tokenizers = zoo.text.learn_characters(["a b"]), zoo.text.learn_brackets(examples)
    parser = zoo.Parser(*sides(), *tokenizers, beam=1)
    parser.plan_batches(examples, 100)
    texts = ["a", "abababab " * 8]
    trees = [Tree.fromstring(line) for line in repeating(parser, "(S").parse(texts)]
    assert [tree.leaves() for tree in trees] == [text.split() for text in texts]
    symbols = [2 * len(list(tree.subtrees())) - len(tree.leaves()) + 1 for tree in trees]
    assert symbols == pytest.approx([12, 1.5 * 2.5 * 8], abs=1)  # Brackets come in twos.


@pytest.mark.slow
def test_a_record_is_capped_and_never_split():
    examples = [("Dr. No. Yes.\t1", "b b."), ("Go.\t2", "b b.")]
    records = zoo.text.learn_records([record for record, _ in examples], ["title", "count"])
    model = zoo.Translator(*sides(), records, zoo.text.learn_words(PAIRS, 6), split_sentences=True)
    model.plan_batches(examples, 100)
    assert count_words(repeating(model, "b").translate(["Go. Go.\t1"], beam=1)) == [9 - 1]


@pytest.mark.slow
def test_several_sources_cap_by_their_total_length():
    kinds = {"first": "text", "second": "text"}
    model = zoo.MultiSourceTranslator(*sides(), zoo.text.learn_words(PAIRS, 6), kinds, beam=1)
    model.plan_batches([("a", "a", "b b b"), ("a a a", "a a a", "b " * 7)], 100)
    found = repeating(model, "b").translate([("a", "a"), ("a " * 9, "a " * 9)])
    assert count_words(found) == [14, 29]
