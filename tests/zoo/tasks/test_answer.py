"""Questions with their answers: reading them, marking them in windows, and scoring them."""

import json
import random

import keras
import pytest
import tensorflow as tf

import zoo
from savedmodels.tasks.registry import SCORING
from zoo.data.batching import padded
from zoo.pretrained.tokenizer_files import TokenizerFiles
from zoo.tasks.answer import spans
from zoo_io.annotations.questions import Answers, located

CONTEXT = "The cattle ran. A cat sat, and a cat slept."
WORDS = ["the", "dogs", "cat,", "sees", "é", "old\n"]


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_a_model_that_gives_its_training_targets_finds_any_answer_in_any_window(
    family, tiny_checkpoint
):
    tokenizer, chance = (
        TokenizerFiles(tiny_checkpoint(family, "tagger")[0]).build(1000),
        random.Random(0),
    )
    sides = [
        [" ".join(chance.choices(WORDS, k=chance.randrange(40))) for _ in "ab"] for _ in range(40)
    ]
    contexts = tf.constant(
        [*(f"{before} old dog? {after}" for before, after in sides), "the cat", ""]
    )
    start = tf.constant([*(len(before) + 1 for before, _ in sides), -1, -1])
    end = tf.where(start < 0, -1, start + 7)
    windows = spans.split_context(tokenizer, tf.fill([42], "the cat"), contexts, 20)
    time = padded(windows.framed["ids"], 0).shape[1]
    logits = 20 * tf.one_hot(spans.answer_places(windows, start, end), time, axis=1)
    found = spans.best_answers(windows, logits, contexts, 5, abstains=True)
    assert time == 20 and len(logits) > 150
    assert found["answer"].numpy().tolist() == [b"old dog"] * 40 + [b"", b""]
    assert [found[k].numpy().tolist() for k in ("start", "end")] == [list(start), list(end)]


@pytest.mark.parametrize(
    ("answer", "wanted"),
    [
        ("cat", (["cat"], [18])),
        ({"text": ["cat"], "answer_start": [31]}, (["cat"], [33])),
        ("a  CAT sat", (["A cat sat"], [16])),
        ('["ran", "slept"]', (["ran", "slept"], [11, 37])),
        ("{'text': ['cat'], 'answer_start': ['33.0']}", (["cat"], [33])),
        (float("nan"), ([], [])),
    ],
)
def test_an_answer_is_found_as_a_whole_word_or_nearest_to_its_start(answer, wanted):
    assert located(answer, CONTEXT) == wanted


def test_squads_json_and_a_table_give_the_same_examples(tmp_path):
    questions = [
        {"question": "Who slept?", "answers": [{"text": "cat", "answer_start": 33}]},
        {"question": "Who flew?", "answers": [], "is_impossible": True},
    ]
    squad = {"data": [{"title": "Cats", "paragraphs": [{"context": CONTEXT, "qas": questions}]}]}
    (tmp_path / "a.json").write_text(json.dumps(squad, indent=1))
    rows = f"{CONTEXT};Who slept?;cat;33\n{CONTEXT};Who flew?;;\n"
    table = f"Context;Question;Answer;answer_start\n{rows}"
    (tmp_path / "a.csv").write_text(table)
    wanted = [("Who slept?", CONTEXT, (["cat"], [33])), ("Who flew?", CONTEXT, ([], []))]
    assert [zoo.data.read_questions(tmp_path / name) for name in ("a.json", "a.csv")] == [
        wanted
    ] * 2
    (tmp_path / "a.csv").write_text(table.replace(";cat;", ";dog;"))
    with pytest.raises(zoo.InputError, match="row 2: the answer 'dog' is not in its context"):
        zoo.data.read_questions(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("said", "rights", "f1", "exact"),
    [
        ("The Eiffel tower!", ["Paris", "eiffel Tower"], 100, 100),
        ("in 1874", ["1874"], 200 / 3, 0),
        ("北京大学。", ["北京"], 200 / 3, 0),
        ("", [], 100, 100),
        ("cat", [], 0, 0),
    ],
)
def test_the_scores_are_squads(said, rights, f1, exact):
    right = [Answers(rights, [0] * len(rights)).as_json()]
    found = [SCORING["answer"].score(metric, [said], right) for metric in ("f1", "exact_match")]
    assert found == pytest.approx([f1, exact])


@pytest.mark.slow
def test_it_learns_to_answer_and_to_abstain_and_keeps_that_in_its_file(tiny_checkpoint, tmp_path):
    encoder = zoo.Encoder.from_pretrained(tiny_checkpoint("bert", "masked-lm")[0], dropout=0.0)
    model, chance = zoo.QuestionAnswerer(encoder, max_length=16), random.Random(0)

    def example(answer):
        before, after = (
            chance.choices(["the", "old", "runs"], k=chance.randrange(9)) for _ in "ab"
        )
        return "sees", " ".join(["the", *before, answer, *after]), answer

    model.compile(keras.optimizers.Adam(0.01))
    model.fit([example(answer) for answer in ["dog", ""] * 1200], batch_size=16, verbose=0)
    model.save(tmp_path / "model.keras")
    long = "the old runs " * 200
    pairs = [("sees", f"{long}dog {long}"), ("sees", long)]
    found = keras.saving.load_model(tmp_path / "model.keras").answer(pairs)
    assert [(row["answer"], row["start"]) for row in found] == [("dog", len(long)), ("", -1)]
