"""Recipes for the tasks without a decoder, from files to a report."""

import csv
import io
import json
import random

import numpy as np
import pytest
import tensorflow as tf
import yaml
from sklearn.feature_extraction.text import TfidfVectorizer

import savedmodels
import training
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.registry import PREDICTION
from training.data.loading import load_corpus
from training.recipe.loading import load_recipe
from training.recipe.schema import Data
from training.tasks import term_baselines
from training.tasks.classify.answering import label_outputs
from training.tasks.term_model import TermModel, terms
from zoo import InputError
from zoo.tasks.loading import load_as

BERT = dict(architecture="bert", layers=1, width=16, heads=2, feed_forward=16)
QUICK = {
    "tokenizer": {"kind": "word", "size": 20},
    "budget": {"steps": 80},
    "training": {"batch_tokens": 300, "validations": 2, "precision": "float32"},
}
HOSTILE = "</script><img src=x>"


def sentences(count, seed):
    chance = random.Random(seed)
    return [
        chance.choices(["a", "b", "c", "d", "e", "f"], k=chance.randint(2, 6)) for _ in range(count)
    ]


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrained")
    (folder / "text.txt").write_text(
        "".join(f"{one[0]} " * 6 + "\n\n" for one in sentences(200, 0))
    )
    data, quick = {"train": folder / "text.txt"}, QUICK["training"] | {"learning_rate": 0.02}
    recipe = {
        "task": "pretrain",
        "data": data,
        **QUICK,
        "training": quick,
        "models": {"bert": BERT},
    }
    return folder / "out", training.compare(recipe, folder / "out")


@pytest.mark.slow
def test_pretraining_beats_the_commonest_piece(pretrained, caplog):
    out, results = pretrained
    (row,) = results.rows
    assert row.scores["accuracy"] > 90 > 50 > row.scores["commonest"] > 0
    model = Exported(out / row.savedmodel)
    assert PREDICTION[model.task].predict_lines(
        model, ["e e [MASK] e e e", "", "a"], "text", 1
    ) == ["e", "", ""]
    assert "text, line 3: no <mask> was found" in caplog.text


@pytest.mark.slow
def test_its_encoder_is_exported_to_embed(pretrained, tmp_path):
    load_as(str(pretrained[0] / pretrained[1].rows[0].keras), "embed").export(tmp_path)
    short, _ = Exported(tmp_path).call("serving_default", ["a", "a b c"])
    assert short["hidden"].shape == (5, 16)
    assert short["embedding"] == pytest.approx(short["hidden"].sum(axis=0) / 3, abs=1e-5)


@pytest.fixture(scope="module")
def classified(pretrained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classified")
    for name, count in (("train", 300), ("near", 40), ("far", 41)):
        rows = [[" ".join(s), "b", "yes" if "a" in s else HOSTILE] for s in sentences(count, count)]
        rows += [["a", "b", "YES"]] + [["a " * 4100, HOSTILE, "new"]] * (name == "far")
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=";").writerows([["First", "Second", "Has a"], *rows])
    columns = {"text": "first", "text_pair": "second", "label": "has a"}
    source = str(pretrained[0] / "runs/bert/seed-1/model.keras")
    recipe = {
        "task": "classify",
        "data": {"train": "train.csv", "test": ["near.csv", "far.csv"], "columns": columns},
        **QUICK,
        "models": {"tuned": {"pretrained": source, "training": {"learning_rate": 0.005}}},
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return folder, training.compare(folder / "recipe.yaml", folder / "out")


@pytest.mark.slow
def test_a_classifier_stands_beside_the_two_baselines(classified):
    _, results = classified
    rows = {(row.model, row.test): row for row in results.rows}
    assert results.metric == "f1"
    assert rows["tuned", "near.csv"].scores["f1"] > 95
    assert rows["tf-idf", "near.csv"].scores["f1"] > 90
    assert sorted(rows["majority", "near.csv"].details["recall"].values()) == [0, 100]
    far = rows["tuned", "far.csv"]
    assert (far.cut, far.details["recall"]["new"], len(far.details["recall"])) == (1, 0, 3)


@pytest.mark.slow
def test_the_filled_in_recipe_resumes_and_evaluate_agrees(classified, monkeypatch):
    folder, results = classified
    monkeypatch.setattr(term_baselines, "tf_idf_baseline", None)
    again = training.train(folder / "out/recipe.yaml", folder / "out")
    assert [run.name for run in again] == ["tuned", "majority", "tf-idf"]
    where = dict(test=folder / "near.csv", out=folder / "scores")
    scored = savedmodels.evaluate(folder / "out/savedmodels/tuned", **where)
    assert [row.scores for row in scored.rows] == [row.scores for row in results.rows[:3]]


@pytest.mark.slow
def test_the_report_of_classifiers_opens_and_labels_stay_text(classified, open_report):
    page = open_report(classified[0] / "out/report.html")
    headings = " ".join(page.locator("h2").all_inner_texts())
    for heading in ("Macro-F1 by test set", "Recall by class", "Confusion", "Calibration"):
        assert heading in headings
    assert HOSTILE in page.inner_text("main")
    assert page.locator("img").count() == 0


@pytest.mark.slow
def test_predict_returns_the_table_and_cells_stay_text(classified, run_zoo, tmp_path):
    (tmp_path / "new.csv").write_text('id,first,second\n007,c a,b\n-1,"c, d",=1+1\nNA,,\n')
    status, out, _ = run_zoo(
        "predict", classified[0] / "out/savedmodels/tuned", tmp_path / "new.csv"
    )
    header, *rows = csv.reader(io.StringIO(out))
    assert status == 0
    assert header[3:] == ["predicted_label", f"probability_{HOSTILE}", "probability_yes"]
    assert [row[:3] for row in rows] == [
        ["007", "c a", "b"],
        ["-1", "c, d", "'=1+1"],
        ["NA", "", ""],
    ]
    assert (rows[0][3], rows[2][3:]) == ("yes", ["", "", ""])
    assert float(rows[0][4]) + float(rows[0][5]) == pytest.approx(1, abs=1e-5)


@pytest.mark.slow
def test_other_labels_are_refused_before_training(classified, hard_inputs, tmp_path):
    models = {"next": {"from": classified[0] / "out/runs/tuned/seed-1/model.keras"}}
    recipe = {"task": "classify", "data": {"train": hard_inputs / "clean.csv"}, "models": models}
    assert load_recipe(recipe).models["next"].training.optimizer == "adamw"
    with pytest.raises(InputError, match=r"lacks the label 'negative'\. Write `pretrained:`"):
        training.compare(recipe, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_term_model_weighs_terms_as_scikit_learn_does():
    texts = ["A b, a", "b c", "unseen"]
    weighting = TfidfVectorizer(analyzer=list, sublinear_tf=True)
    found = [[term.decode() for term in own] for own in terms(tf.constant(texts)).to_list()]
    x, known = weighting.fit(found[:2]).transform(found), weighting.get_feature_names_out()
    assert {"0 a", "0 a b", "0 ,"} <= set(known)
    kernel, bias = np.random.default_rng(0).normal(size=(len(known), 2)), np.array([0, 0.5])
    serve = TermModel(known, weighting.idf_, kernel, bias, label_outputs(["x", "y"])).signatures(
        [texts]
    )["serving_default"]
    odds = np.exp(x @ kernel + bias)
    expected = odds / odds.sum(axis=1, keepdims=True)
    assert serve.function(texts)["probabilities"].numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_a_tagger_is_compared_by_entity_f1(tmp_path, open_report):
    tag = {"a": "B-A", "b": "B-B"}
    lines = ("".join(f"{w} {tag.get(w, 'O')}\n" for w in one) for one in sentences(300, 0))
    (tmp_path / "train.iob").write_text("\n".join(lines))
    models = {"rnn": dict(architecture="rnn", width=16, embedding_width=16)}
    recipe = {"task": "tag", "data": {"train": tmp_path / "train.iob"}, **QUICK, "models": models}
    out = tmp_path / "out"
    (row,) = training.compare(recipe, out).rows
    assert row.scores["f1"] > 95
    assert json.loads((out / "results.json").read_text())["metric"] == "f1"
    found = PREDICTION[Exported(out / row.savedmodel).task].predict_lines(
        Exported(out / row.savedmodel), ["c a " * 400, " "], "text", 1
    )
    assert found == [" ".join(["O B-A"] * 400), ""]

    saved = load_corpus(Data.parse({"train": out / "runs/_data/test.iob"}), "tag").train
    assert {tag for _, tags in saved for tag in tags.split()} == {"O", "B-A", "B-B"}
    right = (out / row.predictions).read_text()
    for name, text in (("good", right), ("poor", right.replace("B-B", "O"))):
        (tmp_path / name).write_text(text)
    systems = {name: tmp_path / name for name in ("good", "poor")}
    savedmodels.evaluate(
        task="tag", test=out / "runs/_data/test.iob", systems=systems, out=tmp_path
    )
    page = open_report(tmp_path / "report.html")
    assert "F1 by entity type" in page.locator("h2").all_inner_texts()
    assert "b/O" in page.locator("mark").all_inner_texts()
