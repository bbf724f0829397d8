"""What `evaluate` takes from exports' recipes, and how it reads references and answers."""

import errno
import json
import os
import tracemalloc

import keras
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import savedmodels
import zoo
from savedmodels import systems
from savedmodels.report import explorers
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.labels import labels_like
from savedmodels.tasks.registry import SCORING
from savedmodels.tasks.tag.scoring import tags_like
from zoo import InputError, RunError
from zoo_io.files import SCRATCH


def test_a_blank_line_in_one_of_several_references_is_no_reference(hard_inputs, tmp_path):
    for order in ("12", "21"):
        results = savedmodels.evaluate(
            test=hard_inputs / "refs.src",
            reference=[hard_inputs / f"refs.ref{number}" for number in order],
            systems={name: hard_inputs / f"refs.{name}" for name in ("short", "dropper")},
            out=tmp_path / order,
        )
        short, dropper = (row.scores for row in results.rows)
        scores = short["bleu"], dropper["bleu"], dropper["exact_match"]
        assert scores == pytest.approx((20.19, 13.53, 33.33), abs=0.005)
        assert "nrefs:var" in results.signatures["bleu"]


sentences = st.lists(st.sampled_from(["a", "bb", "c."]), min_size=1, max_size=6).map(" ".join)


@given(st.lists(st.tuples(sentences, sentences, sentences | st.just(" ")), min_size=1, max_size=5))
def test_bleu_and_chrf_are_sacrebleus_with_none_for_a_blank_reference(lines):
    outputs, first, second = map(list, zip(*lines, strict=True))
    references = [first, [reference.strip() or None for reference in second]]
    metrics = SCORING["translate"].scorers(first, more=[second])
    for name, theirs in (("bleu", sacrebleu.BLEU()), ("chrf", sacrebleu.CHRF())):
        totals = metrics[name].statistics(outputs, first).sum(axis=0)
        assert metrics[name].score(totals) == theirs.corpus_score(outputs, references).score
        assert metrics[name].signature() == theirs.get_signature().format()


def test_the_report_shows_no_blank_reference():
    test = systems.TestSet("test", ["one"], [" "], more_references=[["eins"], [""]])
    (row,) = explorers.examples(
        SCORING["translate"].report, test, {"a": systems.Output([""])}, 999
    )["rows"]
    assert (row["references"], row["scores"]) == (["eins"], [0])


def test_an_export_is_run_in_chunks_that_keep_the_order(exported, pairs, monkeypatch):
    test = systems.TestSet.of("test", pairs[::97][:7])
    monkeypatch.setattr("savedmodels.runtime.exported.CHUNK_LINES", 3)
    model = Exported(exported)
    assert SCORING["translate"].answer(model, test).lines == model.texts("text", test.sources)


def test_scoring_holds_under_a_kilobyte_a_line():
    lines = [f"Zeile {number} berichtet von einem Hund am Strand." for number in range(500)]
    chrf = SCORING["translate"].scorers(lines)["chrf"]
    tracemalloc.start()
    chrf.statistics(lines, lines)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1000 * len(lines)


@pytest.fixture
def settings_for(hard_inputs, tmp_path, monkeypatch):
    """Return the metric and margin that `evaluate` picks for exports with the given recipes."""

    def score_systems(systems, tests, metric, out, task, margin, gate=None):
        return metric, margin

    monkeypatch.setattr("savedmodels.evaluation.score_systems", score_systems)

    def pick(recipes, reference=hard_inputs / "clean.de", **options):
        description = {"format": 1, "task": "translate"}
        exports = [tmp_path / f"model-{number}" for number in range(len(recipes))]
        for path, recipe in zip(exports, recipes, strict=True):
            path.mkdir()
            (path / "zoo.json").write_text(json.dumps(description | {"recipe": recipe}))
        files = dict(test=hard_inputs / "clean.en", reference=reference, out=tmp_path / "out")
        return savedmodels.evaluate(exports, **files, **options)

    return pick


CHRF = {"metric": "chrf", "margin": 2.0}


@pytest.mark.parametrize(
    ("recipes", "options", "expected", "note"),
    [
        ([CHRF, None], {}, ("chrf", 2.0), ""),
        ([{"metric": "exact_match"}], {}, ("exact_match", None), ""),
        ([CHRF], {"margin": 0.0}, ("chrf", 0.0), ""),
        ([CHRF], {"metric": "bleu"}, ("bleu", None), ""),
        ([CHRF, {"metric": "exact_match"}], {}, ("bleu", None), "different metrics"),
        ([CHRF, CHRF | {"margin": 0.5}], {}, ("chrf", 0.5), "different margins"),
    ],
)
def test_the_metric_and_margin_are_the_recipes(
    settings_for, caplog, recipes, options, expected, note
):
    assert settings_for(recipes, **options) == expected
    assert note in caplog.text if note else "recipe" not in caplog.text


def test_a_recipes_metric_that_does_not_apply_gives_way_to_the_default(
    settings_for, tmp_path, caplog
):
    (tmp_path / "words").write_text("eins\nzwei\ndrei\nvier\n")
    assert settings_for([{"metric": "bleu", "margin": 3}], tmp_path / "words") == ("chrf", None)
    assert "bleu, does not apply" in caplog.text


def test_a_full_disk_is_named_and_a_rerun_removes_the_drafts_of_a_killed_one(
    hard_inputs, tmp_path, monkeypatch
):
    def evaluate():
        files = dict(test=hard_inputs / "clean.en", reference=hard_inputs / "clean.de")
        return savedmodels.evaluate(systems={"a": hard_inputs / "clean.de"}, out=tmp_path, **files)

    def fail(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(RunError, match="the disk is full"):
        patch.setattr("savedmodels.scoring.write_text", fail)
        evaluate()
    for draft in (".report.html.x", "predictions/a/.clean.en.txt.x"):
        (tmp_path / f"{draft}{SCRATCH}").mkdir()
    assert evaluate().rows[0].scores["exact_match"] == 100
    assert not list(tmp_path.rglob(f"*{SCRATCH}"))


def test_fasttexts_answers_are_read_and_unknown_ones_refused(hard_inputs, tmp_path):
    def evaluate(answers):
        files = dict(test=hard_inputs / "fasttext-test.csv", out=tmp_path / "out")
        return savedmodels.evaluate(task="classify", systems={"mine": answers}, **files)

    answers = hard_inputs / "fasttext-answers.txt"
    assert evaluate(answers).rows[0].scores["accuracy"] == 100
    numbers = answers.read_text().replace("negative", "0").replace("positive", "1")
    (tmp_path / "numbers").write_text(numbers)
    with pytest.raises(InputError, match=r"no answer is a known label.*'0', '1'.*'negative'"):
        evaluate(tmp_path / "numbers")


@pytest.mark.parametrize(
    ("references", "known", "expected"),
    [
        (["c", "d"], ["C", "d"], ["c", "c"]),
        (["C", "c"], ["C", "c"], ["C", "c"]),
        (["C", "c"], [], ["C", "c"]),
        (["C", "d"], ["C", "c", "d"], ["C", "c"]),
    ],
)
def test_labels_that_differ_in_case_stay_apart_if_the_test_set_or_model_has_both(
    references, known, expected
):
    assert labels_like(["C", "c"], references, known) == expected
    assert tags_like(["C c"], [" ".join(references)], known) == [" ".join(expected)]


@pytest.mark.slow
def test_lower_case_entity_types_score_as_upper_case_ones(hard_inputs, tmp_path, caplog):
    test = hard_inputs / "lower-case-entity-types.iob"
    sentences = [block.splitlines() for block in test.read_text().strip().split("\n\n")]
    words, tags = (
        [" ".join(line.split("\t")[column] for line in sentence) for sentence in sentences]
        for column in (0, 1)
    )
    (tmp_path / "tool").write_text("\n".join(tags))
    examples = list(zip(words, tags, strict=True))
    keras.utils.set_random_seed(0)
    encoder = zoo.TransformerEncoder(layers=1, width=32, heads=2, feed_forward=32, dropout=0)
    labels = sorted(set(" ".join(tags).split()))
    model = zoo.Tagger(encoder, zoo.text.learn_characters(words), labels)
    model.compile(schedule={"learning_rate": 0.02})
    model.fit(model.batches(examples * 20, tokens=300), epochs=10, verbose=0)
    model.export(tmp_path / "export")
    results = savedmodels.evaluate(
        tmp_path / "export", test=test, systems={"tool": tmp_path / "tool"}, out=tmp_path / "out"
    )
    assert [row.scores for row in results.rows] == [{"f1": 100, "accuracy": 100}] * 2
    assert "never occurred" not in caplog.text

    (tmp_path / "other.iob").write_text("A\tDET\ndog\tNOUN\n")
    with pytest.raises(zoo.InputError, match=r"has the labels 'DET', 'NOUN', and .* knows only"):
        savedmodels.evaluate(tmp_path / "export", test=tmp_path / "other.iob", out=tmp_path / "o")
