"""Calibration, linear heads, and choices by held-out examples."""

import dataclasses
import functools
import random

import numpy as np
import pytest
import scipy
from hypothesis import given, settings, strategies
from numpy.testing import assert_allclose

from savedmodels.metrics.labels import ACCURACY
from savedmodels.metrics.numbers import RMSE
from training.data.corpus import AnnotatedCorpus
from training.loop.label_check import find_suspects
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Training
from training.tasks.calibration import fit_temperature, fit_temperature_and_offset
from training.tasks.held_out import HeldOut, best_of
from training.tasks.registry import TRAINING
from training.tasks.term_matrix import TermMatrices
from training.tasks.vector_matrix import VectorMatrices

CLASSIFY = TRAINING["classify"]


def labelled(examples, **fields):
    labels = sorted({example[-1] for example in examples})
    return AnnotatedCorpus("classify", examples, examples[:3], [], {}, labels=labels, **fields)


@settings(max_examples=10)
@given(strategies.floats(0.3, 4), strategies.floats(-2, 2))
def test_calibration_undoes_a_known_distortion(temperature, offset):
    chance = np.random.default_rng(0)
    true = chance.normal(size=[6000, 4]) * 2
    drawn = (true + chance.gumbel(size=true.shape)).argmax(1)
    assert fit_temperature(true * temperature, drawn) == pytest.approx(temperature, rel=0.06)
    truth = chance.random(true.shape) < scipy.special.expit(true)
    found = fit_temperature_and_offset((true - offset) * temperature, truth)
    assert found == pytest.approx((temperature, offset), rel=0.06, abs=0.08)


def test_a_few_examples_without_an_error_do_not_make_a_model_certain():
    temperature = fit_temperature(np.tile([3.0, 0.0], [18, 1]), np.zeros(18, int))
    assert scipy.special.expit(3 / temperature) == pytest.approx(19 / 20, abs=1e-3)


def test_the_loss_decides_only_between_scores_that_few_examples_part():
    found = [{"merit": 80.0, "calibrated_loss": 0.7}, {"merit": 78.0, "calibrated_loss": 0.6}]
    assert [best_of(found, ACCURACY, examples) for examples in (77, 1000)] == [1, 0]
    assert best_of(found, RMSE, 77) == 0


def test_choosing_among_many_settings_does_not_flatter_the_answers_out_of_fold():
    chance, count = np.random.default_rng(0), 200
    examples = [(str(n), "ab"[n % 2]) for n in range(count)]
    corpus = labelled(examples, fold_of=[n // 2 % 2 for n in range(count)])
    answering, chosen, reported = CLASSIFY.answering(corpus, "accuracy"), [], []
    for _ in range(8):
        guesses = chance.normal(size=[2, 20, count // 2, 2])
        choice = HeldOut(answering, corpus, guesses).choose()
        chosen.append(choice.assessment["score"])
        right = [label for _, label in examples]
        reported.append(100 * np.mean(np.array(choice.out_of_fold.lines) == right))
    assert np.mean(chosen) > 54 and np.mean(reported) == pytest.approx(50, abs=2.5)


@given(strategies.permutations([0, 0, 0, 1, 1, 1, 2, 2]))
def test_answers_out_of_fold_come_back_in_the_order_of_the_examples(fold_of):
    examples = [(str(n), "abcdefgh"[n]) for n in range(8)]
    corpus = labelled(examples, fold_of=fold_of)
    by_split = [[np.eye(8)[[int(text) for text, _ in split.valid]]] for split in corpus.splits()]
    choice = HeldOut(CLASSIFY.answering(corpus, "accuracy"), corpus, by_split).choose()
    assert choice.out_of_fold.lines == list("abcdefgh")


@pytest.mark.parametrize("compares_pairs", [False, True])
@pytest.mark.parametrize("labels", ["ab", "abc"])
def test_a_head_gives_raw_vectors_the_logits_that_were_fitted(labels, compares_pairs):
    vectors = np.random.default_rng(0).normal(5, [1, 2, 3, 4] * 2, [60, 8]).astype(np.float32)
    corpus = labelled([(str(n), labels[n % len(labels)]) for n in range(60)])
    answering = CLASSIFY.answering(corpus, "f1")
    matrices = VectorMatrices(
        corpus, lambda rows: vectors[[int(row[0]) for row in rows]], answering, (), compares_pairs
    )
    linear = answering.fit_linear(matrices.train, matrices.examples, 10)
    assert np.ptp(linear(matrices.train)) > 1
    assert_allclose(matrices.restored(linear)(vectors), linear(matrices.train), atol=1e-4)


def test_a_label_that_a_fold_lacks_is_never_its_answer():
    corpus = dataclasses.replace(labelled([("x", "a"), ("y", "c")]), labels=["a", "b", "c"])
    answering = CLASSIFY.answering(corpus, "f1")
    outputs = answering.fit_linear(np.eye(2), corpus.train, 10)(np.eye(2))
    assert answering.answers(outputs, {}).lines == ["a", "c"]
    assert scipy.special.softmax(outputs, axis=1)[:, 1].max() < 1e-6


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["card_arrival", "TopUp"], ["top up", "card arrival"]),
        (["0", "1"], []),
        (["A", "billing"], []),
    ],
)
def test_labels_are_examples_of_themselves_only_if_they_are_words(labels, names):
    corpus = labelled([("a text", label) for label in labels])
    extra = CLASSIFY.extra_examples(ModelRecipe(Training()), corpus)
    assert [text for text, _ in extra] == names


def test_swapped_labels_head_the_list_of_suspects():
    chance, topics = (
        random.Random(0),
        {"pay": "bill refund", "ship": "parcel van", "app": "crash bug"},
    )
    examples = [
        (f"{chance.choice(words.split())} number {label}{n}", label)
        for label, words in topics.items()
        for n in range(40)
    ]
    swapped = {3: "app", 50: "pay", 99: "ship"}
    corpus = labelled([(text, swapped.get(n, label)) for n, (text, label) in enumerate(examples)])
    corpus = dataclasses.replace(corpus, train=corpus.train[3:])
    matrices_of = functools.partial(TermMatrices, outputs=3)
    count, suspects = find_suspects(corpus, CLASSIFY.answering(corpus, "f1"), matrices_of, 10)
    assert count == 120
    assert {(*one.texts, one.predicted) for one in suspects} == {examples[n] for n in swapped}
