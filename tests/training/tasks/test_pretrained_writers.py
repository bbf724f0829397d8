"""Recipes with a pretrained encoder-decoder, and the drafts that name one."""

import json
import random

import keras
import pytest
import tensorflow as tf

import training
import zoo
from savedmodels.tasks.registry import SCORING
from training.auto.languages import MARKERS, language_of
from training.data.loading import load_data
from training.recipe.reading import RawRecipe, parse_top_level
from zoo.keras_file import read_config


def sentences(language, count=60, length=6):
    chance, words = (
        random.Random(language),
        MARKERS.get(language, "de la que el en y los una").split(),
    )
    return [" ".join(chance.choices(words, k=length)) + "." for _ in range(count)]


def write_table(path, header, *columns):
    path.write_text(
        "\n".join([header, *map(",".join, zip(*columns, strict=True))]), encoding="utf-8"
    )
    return path


@pytest.fixture
def recipe(tiny_checkpoint, tmp_path):
    path = write_table(
        tmp_path / "a.csv", "source,target", sentences("en", length=30), sentences("de", length=1)
    )
    return {
        "task": "summarize",
        "data": {"train": str(path)},
        "budget": {"steps": 2},
        "training": {"validations": 1, "max_length": 24},
        "models": {
            "bart": {"pretrained": str(tiny_checkpoint("bart", "translator")[0]), "prefix": "old "}
        },
    }


@pytest.mark.slow
def test_a_recipe_keeps_both_sides_cuts_long_sources_and_exports_in_each_precision(
    recipe, tmp_path, monkeypatch
):
    monkeypatch.setattr("savedmodels.scoring.with_own_processes", lambda systems, tests: systems)
    results = training.compare(recipe, tmp_path / "out", overrides={"export.also": "bfloat16,int8"})
    assert {row.status for row in results.rows} == {"ok"} and len(results.rows) == 4
    model = keras.saving.load_model(tmp_path / "out/runs/bart/seed-1/model.keras")
    assert (model.TASK, model.first_id, model.options.prefix) == ("summarize", 2, "old ")
    assert (model.options.no_repeat_ngram, model.options.trained_on[0].pairs) == (2, 48)
    assert model.tokenizer is model.target_tokenizer


@pytest.mark.slow
def test_the_compiled_search_keeps_the_same_rules(tiny_checkpoint):
    model = zoo.Translator.from_pretrained(tiny_checkpoint("t5", "gated")[0], no_repeat_ngram=2)
    text = tf.constant(["the old {dog} runs", "cat"])
    plain, compiled = (model.make_signatures(xla).serving_default(text) for xla in (False, True))
    assert compiled["text"].numpy().tolist() == plain["text"].numpy().tolist()
    assert b"{dog}" in plain["text"].numpy()[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"models.bart.decoder.layers": 1}, "its own decoder"),
        ({"models.bart.features": "mix"}, "`features`"),
    ],
)
def test_a_recipe_cannot_part_the_two_sides(change, message, recipe, tmp_path):
    with pytest.raises(zoo.InputError, match=message):
        training.compare(recipe, tmp_path / "out", overrides=change)


@pytest.mark.parametrize(
    ("source", "target", "has_t5"), [("en", "fr", True), ("de", "en", False), ("en", "es", False)]
)
def test_t5_is_drafted_only_for_the_languages_that_it_knows(source, target, has_t5, tmp_path):
    path = write_table(tmp_path / "a.csv", "source,target", sentences(source), sentences(target))
    shared = parse_top_level(
        RawRecipe({"task": "translate", "data": {"train": str(path)}}, tmp_path)
    )
    lines = training.tasks.registry.TRAINING["translate"].drafting.model_lines(load_data(shared))
    assert ("translate English to French: " in lines[0]) == has_t5
    assert language_of(sentences(target)) == (target if target in MARKERS else None)


@pytest.mark.parametrize(
    ("template", "language"),
    [
        ("The bridge was built by Ada in {}.", "en"),
        ("De brug was in {} door Ada gebouwd.", None),
        ("To jest most z roku {}.", None),
    ],
)
def test_texts_from_one_template_have_a_language_too(template, language):
    assert language_of(template.format(year) for year in range(1800, 1900)) == language


def test_the_questions_of_an_article_stay_in_one_part(tmp_path):
    articles = [
        {
            "paragraphs": [
                {"context": f"{n} {m}", "qas": [{"question": "?", "answers": []}]} for m in range(5)
            ]
        }
        for n in range(20)
    ]
    (path := tmp_path / "a.json").write_text(json.dumps({"data": articles}))
    corpus = load_data(
        parse_top_level(RawRecipe({"task": "answer", "data": {"train": str(path)}}, tmp_path))
    )
    parts = corpus.train, corpus.valid, corpus.tests[0].examples()
    assert [len({row[1].split()[0] for row in part}) for part in parts] == [16, 2, 2]


def test_rouge_is_that_of_rouge_score_on_the_best_reference_and_reads_any_script():
    from rouge_score import rouge_scorer

    said, rights = (
        "The dogs were running home, #Person1# says.",
        ["A cat.", "Person1 says a dog runs home."],
    )
    for kind, scorer in SCORING["summarize"].scorers(rights[:1], more=[rights[1:]]).items():
        wanted = rouge_scorer.RougeScorer([kind], use_stemmer=True).score(rights[1], said)[kind]
        assert scorer.corpus_score([said], rights[:1]) == pytest.approx(100 * wanted.fmeasure)
    assert SCORING["summarize"].score("rouge1", ["猫 спит"], ["猫が спит"]) == pytest.approx(80)


@pytest.mark.slow
def test_auto_fine_tunes_t5_with_the_prefix_of_the_datas_languages(
    tiny_checkpoint, tmp_path, monkeypatch
):
    folder = str(tiny_checkpoint("t5", "translator")[0])
    monkeypatch.setattr("training.auto.candidates.fetch", lambda _: folder)
    path = write_table(tmp_path / "a.csv", "source,target", sentences("en"), sentences("de"))
    recipe = {"task": "translate", "data": {"train": str(path)}, "budget": {"steps": 2}, "folds": 0}
    results = training.compare(recipe, tmp_path / "out", only=["t5"])
    assert [(row.model, row.status) for row in results.rows] == [("t5", "ok")]
    stored = read_config(tmp_path / "out/runs/t5/seed-1/model.keras")
    assert stored["prefix"] == "translate English to German: " and stored["conventions"]
