"""Model cards: what they say, and what happens to them when an export is scored or replaced."""

import re

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from savedmodels import systems
from savedmodels.cards import write_cards
from savedmodels.scoring import score_systems
from zoo.export.loading import is_whole
from zoo.export.savedmodel import TEXTS, Signature, traced, write_savedmodel
from zoo_io.exports.card import as_markdown, model_card
from zoo_io.exports.folder import copy_export, megabytes_of, read_description

CARD = "MODEL_CARD.md"


def export(path, labels=("yes", "no")):
    def serve(text, text_pair, price):
        return {"label": text + text_pair, "value": price}

    function = traced(serve, text=TEXTS, text_pair=TEXTS, price=tf.TensorSpec([None]))
    signature = Signature(function, {"text": ["a"], "text_pair": ["b"], "price": [1.0]})
    description = {"task": "classify", "labels": labels, "pairs": True}
    write_savedmodel(path, [], {"serving_default": signature}, description)
    return path


def test_the_cards_python_calls_the_export(tmp_path, monkeypatch):
    card = (export(tmp_path / "model") / CARD).read_text()
    monkeypatch.chdir(tmp_path / "model")
    names = {}
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], names)
    assert names["outputs"].keys() == {"label", "value"}
    assert "a pair of texts" in card and "`value` (float32, batch)" in card
    assert str(tmp_path) not in card and CARD not in read_description(tmp_path / "model")["files"]


def test_a_card_names_the_base_model_the_teacher_and_the_limits():
    card = model_card(
        {
            "architecture": {"encoder": {"architecture": "bert", "pretrained": "org/small@abc"}},
            "teacher": {"name": "tuned", "pretrained": "org/big@def", "licence": "apache-2.0"},
            "limits": {"max_length": 4096, "window": 256},
            "temperature": 1.5,
        }
    )
    assert "org/small (revision: abc; licence: not stated)" in card
    assert "tuned, which started from org/big (revision: def; licence: apache-2.0)" in card
    assert "at most 4,096 tokens" in card and "windows of up to 256" in card
    assert "temperature of 1.5" in card


@given(st.text("a_*`[]()<>!#|~&;\\\n :/", min_size=1) | st.just("<b>x</b> &amp; __a__"))
def test_a_label_stays_text(label):
    (inline,) = MarkdownIt().enable("strikethrough").parseInline(as_markdown(label))
    assert {token.type for token in inline.children} <= {"text"}
    assert "".join(token.content for token in inline.children) == " ".join(label.split())


def test_a_card_travels_with_its_export_and_never_outlives_it(tmp_path, stored_export):
    source, copy = export(tmp_path / "source"), tmp_path / "copy"
    copy_export(source, copy)
    assert (copy / CARD).read_text() == (source / CARD).read_text()
    assert "maybe" in (export(copy, ["maybe"]) / CARD).read_text()
    copy_export(stored_export(), copy)
    assert not list(copy.glob("*.md"))


@pytest.mark.parametrize("edit", ["Mine.\n{}", "{}Mine.\n", "Mine."])
def test_an_edited_card_is_kept_and_is_no_damage(tmp_path, edit, caplog):
    path = export(tmp_path / "model")
    megabytes, edited = megabytes_of(path), edit.format((path / CARD).read_text())
    (path / CARD).write_text(edited)
    assert is_whole(path) and megabytes_of(path) == megabytes
    export(export(path))
    assert [kept.read_text() for kept in path.glob("MODEL_CARD.*.md")] == [edited]
    assert "Mine." not in (path / CARD).read_text() and "your edited one is kept" in caplog.text


def test_scores_go_into_the_cards_within_the_output_folder_only(stored_export, tmp_path):
    out = tmp_path / "out"
    inside, outside = stored_export("majority", out / "savedmodels/in"), stored_export("majority")
    (inside / CARD).write_text("Mine.")
    test = systems.TestSet("test.csv", ["a secret"] * 30, ["busy", "calm"] * 15)
    compared = [systems.System(name=path.name, savedmodel=path) for path in (inside, outside)]
    results = score_systems(compared, [test], "accuracy", out, "classify")
    write_cards(results, out)
    card, written = (inside / CARD).read_text(), (inside / CARD).stat().st_mtime_ns
    assert "| Accuracy | 50.0 [31.3, 68.7] |" in card  # Clopper and Pearson's, for 15 of 30
    assert "No threshold reaches 95%" in card and "secret" not in card and str(out) not in card
    assert [kept.read_text() for kept in inside.glob("MODEL_CARD.*.md")] == ["Mine."]
    assert not (outside / CARD).exists()
    write_cards(results, out)
    assert (inside / CARD).stat().st_mtime_ns == written
