"""`vary` and `tune`."""

import re

import pytest
import yaml

import training
import zoo
from savedmodels.report.table import ablation_tables
from savedmodels.tasks.registry import SCORING
from training.recipe.loading import load_recipe


def recipe(model, **more):
    models = {"base": {"architecture": "transformer", **model}}
    return {"task": "translate", "data": "dates", "models": models, **more}


def test_vary_changes_one_thing_at_a_time_and_survives_being_written_out():
    vary = {"heads": [1, 4], "decoder.layers": 6, "label_smoothing": [0]}
    loaded = load_recipe(recipe({"encoder": {"heads": 4}, "vary": vary}))
    found = [
        (
            name,
            one.sides["encoder"]["heads"],
            one.sides["decoder"]["layers"],
            one.training.label_smoothing,
        )
        for name, one in loaded.models.items()
    ]
    assert found == [
        ("base", 4, 2, 0.1),
        ("base.heads-1", 1, 2, 0.1),
        ("base.decoder.layers-6", 4, 6, 0.1),
        ("base.label_smoothing-0", 4, 2, 0),
    ]
    assert load_recipe(yaml.safe_load(yaml.safe_dump(loaded.dump()))).dump() == loaded.dump()


@pytest.mark.parametrize(
    ("model", "more", "message"),
    [
        ({"vary": {"head": [1]}}, {}, "Did you mean 'heads'"),
        ({"tune": {"heads": [1]}}, {}, "add `tune: {trials: N}`"),
        ({"tune": {"heads": [1, 2]}}, {"tune": {"trials": 3}}, "make 2 combinations"),
        ({"tune": {"heads": [1]}, "vary": {"heads": 2}}, {"tune": {"trials": 1}}, "both varied"),
    ],
)
def test_an_unfit_family_is_refused(model, more, message):
    with pytest.raises(zoo.InputError, match=message):
        load_recipe(recipe(model, **more))


@pytest.mark.slow
def test_each_model_keeps_its_best_trial_and_the_report_has_the_ablation(tmp_path):
    rows = "".join(f"{word} {n},{word}\n" for n in range(40) for word in ("good", "bad"))
    (tmp_path / "a.csv").write_text("text,label\n" + rows)
    tuned = recipe(
        {"layers": 1, "width": 8, "heads": 2, "feed_forward": 8, "vary": {"heads": 1}},
        task="classify",
        data=dict.fromkeys(("train", "valid", "test"), tmp_path / "a.csv"),
        tokenizer={"kind": "word", "size": 6},
        budget={"steps": 30},
        training={"validations": 1, "precision": "float32"},
        tune={"trials": 2, "space": {"learning_rate": [1e-7, 0.03]}},
    )
    results = training.compare(tuned, tmp_path / "out")
    for row in results.rows[:2]:
        assert [one["values"] for one in row.trials if one["chosen"]] == [{"learning_rate": 0.03}]
        assert (len(row.trials), row.scores["accuracy"]) == (2, 100)
    assert results.warnings[0].startswith("80 examples of a.csv occur in the training data")
    ((headings, lines),) = ablation_tables(
        results, "a.csv", SCORING["classify"].metric(results.metric)
    )
    assert (headings[1], lines[1][:3]) == ("heads", ["base.heads-1", "1", "100.0"])
    assert re.fullmatch(r"\+0\.0 \[-[1-9]\.\d, \+[1-9]\.\d\]", lines[1][3])
    with pytest.raises(zoo.InputError, match="was trained with `tune"):
        training.compare(tuned, tmp_path / "out", overrides={"tune.trials": 1})
