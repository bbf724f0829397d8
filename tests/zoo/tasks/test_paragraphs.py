"""A translator that learnt from sentences translates a paragraph sentence by sentence."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import zoo
from savedmodels.runtime.exported import Exported
from zoo.tasks.translate.paragraphs import write_by_sentence
from zoo.text.sentences import Sentences

SMALL = dict(layers=1, width=32, heads=2, feed_forward=64, dropout=0)
GERMAN = {"dogs": "Hunde", "cats": "Katzen", "run": "rennen", "sleep": "schlafen"}
JAPANESE = {"狗": "犬が", "猫": "猫が", "跑": "走る", "睡": "寝る"}
SENTENCES = [
    *(
        (f"{noun.title()} {verb}.", f"{GERMAN[noun]} {GERMAN[verb]}.")
        for noun, verb in itertools.product(["dogs", "cats"], ["run", "sleep"])
    ),
    *(
        (f"{noun}{verb}。", f"{JAPANESE[noun]}{JAPANESE[verb]}。")
        for noun, verb in itertools.product("狗猫", "跑睡")
    ),
    ("3. Mai 1987", "1987-05-03"),
]
PARAGRAPHS = [("Dogs run. Cats sleep.", "Hunde rennen. Katzen schlafen.")]
EXPECTED = {
    "Cats run.  Dogs sleep.\nCats run.": "Katzen rennen. Hunde schlafen. Katzen rennen.",
    "": "",
    "狗跑。猫睡。": "犬が走る。猫が寝る。",
    "3. Mai 1987": "1987-05-03",
    "Dogs run.": "Hunde rennen.",
    " ".join(["Dogs run. Cats sleep."] * 40): " ".join(["Hunde rennen. Katzen schlafen."] * 40),
}


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    sides = zoo.TransformerEncoder(**SMALL), zoo.TransformerDecoder(**SMALL)
    model = zoo.Translator(*sides, zoo.text.learn_characters(SENTENCES), max_length=48, beam=2)
    model.compile(schedule={"learning_rate": 0.01})
    model.fit(model.batches(SENTENCES).cache().repeat(150), verbose=0)
    return model


def copy_of(model, *, without=(), **options):
    config = {key: value for key, value in model.get_config().items() if key not in without}
    copy = zoo.Translator.from_config(config | options)
    copy.set_weights(model.get_weights())
    return copy


@pytest.mark.slow
def test_every_sentence_is_translated_and_only_a_long_sentence_is_cut(model, caplog):
    assert model.translate(list(EXPECTED)) == list(EXPECTED.values())
    assert model.sample(list(EXPECTED), temperature=0) == list(EXPECTED.values())
    assert "was cut" not in caplog.text
    found = model.translate(["Dogs run.", "Dogs " * 20 + "run. Cats sleep."])
    assert found[1].endswith(" Katzen schlafen.")
    assert "Text 2 is longer than 48 tokens" in caplog.text


@pytest.mark.slow
def test_a_compiled_int8_export_splits_and_opens_from_a_folder_with_brackets(model, tmp_path):
    model.export(tmp_path / "export", precision="int8", xla=True)
    exported = Exported((tmp_path / "export").rename(tmp_path / "run[1]"))
    assert exported.description["split_sentences"]
    texts = ["狗跑。猫睡。", "", "猫跑。"]  # Few and short, since XLA compiles for each shape.
    assert exported.texts("text", texts) == ["犬が走る。猫が寝る。", "", "猫が走る。"]
    nothing = exported.signatures["serving_default"](text=tf.constant([], tf.string))
    assert nothing["text"].shape == nothing["score"].shape == (0,)

    paragraph, first, second = exported.attention(["Dogs run. 猫睡。", "Dogs run.", "猫睡。"])
    for kind, shown in paragraph.items():
        assert list(shown.queries) == [*first[kind].queries, *second[kind].queries]
        queries, keys = first[kind].weights.shape[2:]
        assert_allclose(shown.weights[..., :queries, :keys], first[kind].weights, atol=1e-4)
        assert_allclose(shown.weights[..., queries:, keys:], second[kind].weights, atol=1e-4)
        assert_allclose(shown.weights.sum(-1), 1, atol=1e-2)


@pytest.mark.slow
def test_an_ensemble_splits_if_one_of_its_members_must(model):
    ensemble = zoo.Ensemble([copy_of(model, split_sentences=False), model])
    assert ensemble.translate(list(EXPECTED)) == list(EXPECTED.values())


@pytest.mark.slow
def test_a_config_of_format_1_neither_splits_nor_caps(model, tmp_path):
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").description() == model.description()
    old = copy_of(model, without=("split_sentences", "cap_length", "trained_on"))
    old.plan_batches(SENTENCES, 100)
    assert not old.splits_sentences and old.length_cap is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "data_sets, splits",
    [
        ([], False),
        ([SENTENCES + PARAGRAPHS], True),
        ([[("a dog runs .", "สุนัขวิ่ง")]], True),
        ([PARAGRAPHS], False),
        ([[("狗跑。猫睡。", "犬が走る。猫が寝る。")]], False),
        ([[("3. Mai 1987", "1987-05-03"), ("3 мая 1987 г.", "1987-05-03")]], False),
        ([[("List the dogs.", "SELECT * FROM dogs")]], False),
        ([SENTENCES, PARAGRAPHS], True),
        ([SENTENCES, PARAGRAPHS * 9], False),
        ([PARAGRAPHS * 9, SENTENCES], False),
    ],
)
def test_all_the_data_that_it_was_trained_on_decides_whether_it_splits(model, data_sets, splits):
    continued = copy_of(model, trained_on=())
    for pairs in data_sets:
        continued = copy_of(continued)
        continued.plan_batches(pairs, 100)
    assert continued.splits_sentences == splits


@tf.function(autograph=False, reduce_retracing=True)
def joined(lines, scores, rows):
    def write(text):
        numbers = tf.strings.to_number(text, tf.int32)
        return {"text": tf.gather(lines, numbers), "score": tf.gather(scores, numbers)}

    return write_by_sentence(write, Sentences(tf.strings.as_string(tf.range(tf.size(rows))), rows))


@given(st.integers(0, 999), st.lists(st.integers(1, 5), min_size=1, max_size=3), st.integers(1, 4))
def test_a_paragraphs_n_best_are_the_best_of_all_combinations(seed, counts, n_best):
    rows = np.repeat(np.arange(len(counts), dtype="int32"), counts)
    scores = -np.sort(np.random.default_rng(seed).random((len(rows), n_best), "float32"))
    lines = [[f"{number}-{rank}" for rank in range(n_best)] for number in range(len(rows))]
    found = joined(tf.constant(lines), tf.constant(scores), tf.constant(rows))
    for row in range(len(counts)):
        choices = [zip(scores[at], lines[at], strict=True) for at in np.flatnonzero(rows == row)]
        combinations = (zip(*chosen, strict=True) for chosen in itertools.product(*choices))
        best = sorted(((sum(own), " ".join(words)) for own, words in combinations), reverse=True)
        assert [line.decode() for line in found["text"][row].numpy()] == [
            line for _, line in best[:n_best]
        ]
        assert_allclose(found["score"][row], [score for score, _ in best[:n_best]], atol=1e-5)
