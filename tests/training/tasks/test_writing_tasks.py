"""Recipes for language models, parsers, records, word alignments and documents."""

import math
import random
import re
from pathlib import Path

import pytest

import savedmodels
import training
import zoo
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.registry import PREDICTION
from training.data.loading import load_corpus
from training.recipe.loading import load_recipe
from training.recipe.schema import Data
from zoo_io.columns import Columns
from zoo_io.tables.table import read_table

SMALL = dict(layers=1, width=16, heads=2, feed_forward=16, dropout=0)
TRANSFORMER = {"architecture": "transformer", **SMALL}


def compare(folder, task, data, models, steps=100, **more):
    quick = {"batch_tokens": 300, "validations": 2, "precision": "float32", "learning_rate": 0.02}
    recipe = {
        "task": task,
        "data": data,
        "tokenizer": {"kind": "word", "size": 30},
        "budget": {"steps": steps},
        "training": quick | {"max_length": 24},
        "models": models,
    }
    return training.compare(recipe | more, folder / "out")


@pytest.mark.slow
def test_the_lower_perplexity_wins_and_is_that_of_the_source(tmp_path, open_report):
    """A line of three words and its end holds two bits, so the best perplexity is 2^(2/4)."""
    chance = random.Random(0)
    for name, count in (("train", 3000), ("test", 15_000)):
        lines = (f" {word} {word} {word} \n" for word in chance.choices("abc<", k=count))
        (tmp_path / name).write_text("".join(lines))
    gpt = {"architecture": "gpt", **SMALL}
    models = {"idle": gpt | {"training": {"learning_rate": 1e-5}}, "gpt": gpt}
    data = {"train": tmp_path / "train", "test": tmp_path / "test"}
    results = compare(tmp_path, "language-model", data, models, steps=200)
    scores = results.rows[1].scores
    assert 2**0.5 < scores["perplexity"] < 1.6
    assert scores["bits_per_byte"] == pytest.approx(math.log2(scores["perplexity"]) * 4 / 6)
    counts = (tmp_path / "out" / results.rows[1].predictions).read_text().split()[1::3]
    assert sum(map(int, counts)) == 4 * 15_000
    assert results.verdicts["test"].startswith("gpt is best")
    model = Exported(tmp_path / "out/savedmodels/gpt")
    assert PREDICTION[model.task].predict_lines(model, ["b b", ""], "input", 1) == [" b", ""]
    assert (
        open_report(tmp_path / "out/report.html")
        .locator(":not(.mistake > div) > table.attention")
        .count()
        == 8
    )


@pytest.mark.slow
def test_a_parser_learns_a_grammar(tmp_path):
    chance = random.Random(0)

    def phrase():
        return f"(NP {'(JJ big) ' * chance.randint(0, 2)}(NN {chance.choice(['dog', '-LRB-'])}))"

    trees = [f"( (S {phrase()} (VP (VB sees) {phrase()})) )\n" for _ in range(300)]
    (tmp_path / "trees").write_text("".join(trees))
    results = compare(tmp_path, "parse", {"train": tmp_path / "trees"}, {"own": TRANSFORMER})
    assert results.rows[0].scores == {"f1": 100, "exact_match": 100}
    other = {"other": tmp_path / "out" / results.rows[0].predictions}
    test = tmp_path / "out/runs/_data/test.tree"
    again = savedmodels.evaluate(test=test, systems=other, task="parse", out=tmp_path / "again")
    assert again.rows[0].scores["f1"] == 100


@pytest.mark.slow
def test_records_become_reports(tmp_path, caplog):
    cells = [(sky, low) for sky in ("fog", "sun") for low in ("", *range(9))]
    rows = "".join(f"{sky};{low};{sky} at {low or 'no'} degrees\n" for sky, low in cells)
    (tmp_path / "a.csv").write_text("Sky;Low;Report\n" + rows * 10)
    data = dict.fromkeys(("train", "valid", "test"), tmp_path / "a.csv")
    data["columns"] = {"record": ["sky", "low"], "target": "report"}
    results = compare(tmp_path, "translate", data, {"own": TRANSFORMER}, metric="exact_match")
    assert results.rows[0].scores["exact_match"] == 100
    model = Exported(tmp_path / "out/savedmodels/own")
    (tmp_path / "b.csv").write_text("low,sky\n3.0,FOG\n?,sun\n")
    written = PREDICTION["translate"].predict_table(
        model, read_table(tmp_path / "b.csv", ["sky"]), Columns(record=["sky", "low"])
    )
    assert written.splitlines()[1:] == ["3.0,FOG,fog at 3 degrees", "?,sun,sun at no degrees"]
    assert "b.csv, row 3: 'low' has no number" in caplog.text
    caplog.clear()
    assert (
        PREDICTION[model.task].predict_lines(model, ["Sun\t7e0", "", "hail\t2°"], "input", 1)[0]
        == "sun at 7 degrees"
    )
    assert caplog.messages == [
        "input, line 3: the model does not know this 'sky'.",
        "input, line 3: 'low' has no number, so it is missing.",
    ]
    with pytest.raises(zoo.InputError, match="line 1: this model reads sky, low"):
        PREDICTION[model.task].predict_lines(model, ["fog 3"], "input", 1)


@pytest.mark.slow
def test_the_manuals_own_attention_kind_is_guided_by_links_and_reported(
    pairs, write_pairs, tmp_path, open_report
):
    manual = (Path(__file__).parents[3] / "docs/guides/extending.md").read_text()
    blocks = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "cosine.py").write_text(next(b for b in blocks if "register_attention" in b))
    (tmp_path / "recipe.yaml").write_text(next(b for b in blocks if "plugins:" in b))
    write_pairs(tmp_path, "train", pairs)
    links = (" ".join(f"{n}-{n}" for n in range(len(one.split()))) for one, _ in pairs)
    (tmp_path / "train.links").write_text("\n".join(links))
    sizes = {"width": 16, "embedding_width": 16, "alignment_weight": 1}
    overrides = {f"models.cosine.{key}": value for key, value in sizes.items()} | {
        "data.train.links": "train.links",
        "budget.steps": 60,
        "training": {"batch_tokens": 300, "validations": 1, "learning_rate": 0.02},
    }
    try:
        recipe, out = tmp_path / "recipe.yaml", tmp_path / "out"
        (row,) = training.compare(recipe, out, overrides=overrides, only=["cosine"]).rows
    finally:
        del zoo.registry.ATTENTION["cosine"]
    assert row.scores["aer"] < 10
    page = open_report(out / "report.html")
    assert "Alignment error" in page.inner_text("main")
    assert page.locator("figure:has(table.attention)").first.inner_text().startswith("cosine")


@pytest.mark.slow
def test_both_levels_of_a_document_are_drawn():
    tokenizer = zoo.text.learn_words(["a <b> ."], 7, min_examples=1)
    encoder = zoo.HierarchicalEncoder(width=4, embedding_width=4)
    (maps,) = zoo.Classifier(encoder, tokenizer, "xy").attention(["a . <b> a ."])
    page = maps["encoder"]._repr_html_()
    assert maps["encoder"].sentences.tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert (page.count("50%"), page.count("&lt;b&gt;")) == (2, 1)


@pytest.mark.parametrize(("name", "task"), [("weather", "translate"), ("reviews", "classify")])
def test_generated_test_examples_are_not_in_training(name, task):
    corpus = load_corpus(Data(name=name), task)
    assert len(set(corpus.tests[0].sources) - {one[0] for one in corpus.train}) == 1000


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("wikitext2", {"export.xla": True}, "has no XLA export"),
        ("wikitext2", {"models.gpt.architecture": "roberta"}, "unknown decoder 'roberta'"),
        ("wikitext2", {"models.x": {"pretrained": "a", "features": "mix"}}, "'features' is for"),
        ("parse", {"models.gru.alignment_weight": 1}, "is for the task translate"),
        ("multi30k", {"models.additive.architecture": "elmo"}, "unknown decoder 'elmo'"),
    ],
)
def test_a_key_of_another_task_is_refused(name, overrides, message):
    with pytest.raises(zoo.InputError, match=message):
        load_recipe(name, overrides)
