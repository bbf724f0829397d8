"""A translation has exactly its source's placeholders, whatever the model writes."""

import random

import pytest
import tensorflow as tf

import zoo
from zoo.tasks.translate.placeholders import Keeper
from zoo_io.text.placeholders import pattern_of, placeholders

MARKS = ["{user}", "{name}", "%s", "<b>", "</b>", '<a href="x y">', "</a>", "&amp;"]
KNOWN = ["<b>", "</b>", "{name}", "{n}"]


def kept(keeper, sources, translate):
    def write(fed):
        lines = [[translate(text.decode())] for text in fed.numpy()]
        return {"text": tf.constant(lines), "score": tf.zeros([len(lines), 1])}

    return [
        line.decode() for line in keeper.around(write, tf.constant(sources))["text"].numpy()[:, 0]
    ]


@pytest.mark.parametrize("known", [[], KNOWN])
def test_none_is_lost_or_invented(known):
    chance = random.Random(0)

    def sentence():
        parts = chance.choices([*MARKS, "cat", "a dog", ".", ","], k=chance.randrange(8))
        return " ".join([*parts, chance.choice(MARKS)])

    sources = [sentence() for _ in range(200)]
    outputs = kept(Keeper(None, known, spells=False), sources, lambda _: sentence())
    for source, output in zip(sources, outputs, strict=True):
        assert placeholders(pattern_of(True), [output]) == placeholders(pattern_of(True), [source])


def test_a_known_placeholder_stands_in_for_an_unknown_one_and_takes_it_along():
    def reverse(fed):
        assert fed == "{n} <b> sees </b> {name}"
        return "{name} <b> sieht </b> {n}"

    found = kept(Keeper(None, KNOWN, False), ["{user} <em> sees </em> {name}"], reverse)
    assert found == ["{name} <em> sieht </em> {user}"]


@pytest.mark.parametrize(
    ("source", "written", "wanted"),
    [
        ("You have {n} files.", "Sie haben Dateien.", "Sie haben {n} Dateien."),
        ("Hello {name}!", "Hallo!", "Hallo {name}!"),
        ("<p>Click <b>here</b>.</p>", "Klicke hier.", "<p>Klicke <b>hier</b>.</p>"),
        ("%s", "", "%s"),
        ("Done: %.2f%%", "Fertig:", "Fertig: %.2f%%"),
        ("100%ig  so", "ganz  {x}", "ganz  {x}"),
    ],
)
def test_a_model_without_any_gets_them_back_in_the_same_place(source, written, wanted):
    assert kept(Keeper(None, [], False), [source], lambda _: written) == [wanted]


def test_they_are_kept_unless_the_training_pairs_drop_them(tiny_checkpoint):
    def keeper_after(target):
        model = zoo.Translator.from_pretrained(tiny_checkpoint("bart", "translator")[0])
        model.plan_batches([("the <b>dog</b> runs.", target)] * 20, 500)
        return model.placeholder_keeper

    assert keeper_after("the <b>cat</b> sees.") and not keeper_after("the cat sees.")
