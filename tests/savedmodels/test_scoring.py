import json
import random
import shutil
import subprocess
import sys

import pytest
import sacrebleu
from sacrebleu.significance import PairedTest

import savedmodels
from savedmodels.results import Comparison
from savedmodels.stats.verdict import verdict
from savedmodels.tasks.registry import SCORING
from zoo import InputError


def noisy(references, rate, seed):
    chance = random.Random(seed)
    return [" ".join("x" if chance.random() < rate else w for w in r.split()) for r in references]


@pytest.fixture
def compare_lines(tmp_path):
    def run(references, out="out", metric=None, **outputs):
        for name, lines in {"reference": references, **outputs}.items():
            (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        files = dict(test=tmp_path / "reference", reference=tmp_path / "reference")
        systems = {name: tmp_path / name for name in outputs}
        return savedmodels.evaluate(systems=systems, out=tmp_path / out, metric=metric, **files)

    return run


@pytest.fixture
def references():
    chance = random.Random(0)
    words = ["der", "die", "Hund", "läuft", "am", "Strand", ",", "Platz", "."]
    return [" ".join(chance.choices(words, k=chance.randint(4, 15))) + "!" for _ in range(151)]


def test_scores_intervals_and_p_values_are_sacrebleus(compare_lines, references):
    outputs = {name: noisy(references, 0.2, seed) for seed, name in enumerate("ab")}
    results = compare_lines(references, **outputs)
    metrics = {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF()}
    signatures, expected = PairedTest(list(outputs.items()), metrics, [references], "bs")()
    for metric, label in (("bleu", "BLEU"), ("chrf", "chrF2")):
        assert set(results.signatures[metric].split("|")) == set(str(signatures[label]).split("|"))
        for row, theirs in zip(results.rows, expected[label], strict=True):
            low, high = row.intervals[metric]
            assert row.scores[metric] == theirs.score
            assert (high - low) / 2 == pytest.approx(theirs.ci, abs=1e-3)
    (comparison,) = results.comparisons
    assert 0.05 < comparison.p == pytest.approx(expected["BLEU"][1].p_value, abs=1e-9)
    scores = {row.model: row.scores["bleu"] for row in results.rows}
    assert comparison.difference == scores[comparison.a] - scores[comparison.b]
    assert "within the noise" in results.verdicts["reference"]


def test_a_real_gap_is_found_and_a_copy_is_not_a_rival(compare_lines, references):
    good, poor = noisy(references, 0.1, 0), noisy(references, 0.4, 1)
    assert (
        compare_lines(references, poor=poor, good=good)
        .verdicts["reference"]
        .startswith("good is best")
    )
    results = compare_lines(references, "again", good=good, copy=good, poor=poor)
    low, high = results.comparisons[0].interval
    assert results.comparisons[0].p == 1 and 0 < high == -low < 3
    verdict = results.verdicts["reference"]
    assert verdict.startswith("good shares the top score with copy")
    assert verdict.endswith("BLEU. It is clearly ahead of poor.")


def test_several_references_count_as_in_sacrebleu(compare_lines, references, tmp_path):
    second, said = noisy(references, 0.3, 1), noisy(references, 0.3, 2)
    compare_lines(references, second=second, said=said)
    files = dict(
        test=tmp_path / "reference", reference=[tmp_path / "reference", tmp_path / "second"]
    )
    results = savedmodels.evaluate(systems={"a": tmp_path / "said"}, out=tmp_path / "both", **files)
    assert results.rows[0].scores["bleu"] == sacrebleu.corpus_bleu(said, [references, second]).score
    assert "nrefs:2" in results.signatures["bleu"]


def test_a_tiny_test_set_names_no_winner():
    gap = Comparison(a="a", b="b", test="t", metric="bleu", difference=9, interval=[9, 9], p=0.001)
    assert "cannot tell" in verdict(
        {"a": 10, "b": 1}, [gap], SCORING["translate"].metric("bleu"), 1, "lines"
    )


@pytest.mark.parametrize(("p", "words"), [(1e-9, "(p < 0.001)"), (0.0141, "(p = 0.014)")])
def test_a_p_value_is_never_rounded_to_zero(p, words):
    gap = Comparison(a="a", b="b", test="t", metric="bleu", difference=9, interval=[8, 10], p=p)
    assert words in verdict(
        {"a": 10, "b": 1}, [gap], SCORING["translate"].metric("bleu"), 100, "lines"
    )


def test_results_show_as_a_table(compare_lines):
    results = compare_lines(["a", "b", "c", "d"], mine=["a ", "B", "", "d"])
    frame = results.to_frame()
    assert frame[["model", "exact_match"]].values.tolist() == [["mine", 50]]
    assert frame["exact_match_low"][0] < 50 < frame["exact_match_high"][0]
    assert "<table" in results._repr_html_()
    assert "mine" in repr(results)


def test_an_evaluation_may_gain_systems_but_loses_none(compare_lines, tmp_path):
    compare_lines(["a", "b"], mine=["a", "c"])
    compare_lines(["a", "b"], mine=["a", "c"], yours=["a", "b"])
    before = (tmp_path / "out/results.json").read_text()
    with pytest.raises(InputError, match="holds results for other models"):
        compare_lines(["a", "b"], mine=["a", "b"], yours=["a", "b"])
    assert (tmp_path / "out/results.json").read_text() == before


def test_a_damaged_export_is_named_and_does_not_block_the_folder(
    exported, compare_lines, hard_inputs, tmp_path
):
    broken = shutil.copytree(exported, tmp_path / "broken")
    (broken / "saved_model.pb").write_bytes(b"cut o")
    files = dict(test=hard_inputs / "clean.en", reference=hard_inputs / "clean.de")
    with pytest.raises(InputError, match="broken is damaged"):
        savedmodels.evaluate([broken], out=tmp_path / "out", **files)
    assert compare_lines(["a"], mine=["a"]).rows[0].status == "ok"


def test_references_too_short_for_bleu_are_judged_by_chrf(compare_lines):
    outputs = dict(perfect=["a b c"] * 30, poor=["x"] * 30)
    results = compare_lines(["a b c"] * 30, **outputs)
    assert results.metric == "chrf"
    assert results.verdicts["reference"].startswith("perfect is best")
    results = compare_lines(["a b c"] * 30, metric="bleu", **outputs)
    assert "no reference has four words" in results.verdicts["reference"]


def test_an_output_of_the_wrong_length_is_refused(compare_lines):
    with pytest.raises(InputError, match="mine has 1 lines but the test set has 2"):
        compare_lines(["a", "b"], mine=["a"])


def test_a_test_set_with_a_blank_line_is_scored_whole(exported, hard_inputs, tmp_path):
    files = dict(test=hard_inputs / "blank-line.en", reference=hard_inputs / "bom-crlf.de")
    (row,) = savedmodels.evaluate([exported], out=tmp_path, **files).rows
    lines = (tmp_path / row.predictions).read_bytes().split(b"\n")
    assert (len(lines), lines[1], lines[4]) == (5, b"", b"")
    assert (tmp_path / row.savedmodel).resolve() == exported


TRANSLATE = """
import sys
sys.modules.update(dict.fromkeys(["zoo", "training", "savedmodels"]))
import tensorflow as tf, tensorflow_text
model = tf.saved_model.load(sys.argv[1])
found = model.signatures["serving_default"](text=tf.constant(sys.stdin.read().splitlines()))
sys.stdout.buffer.write(b"\\n".join(found["text"].numpy()) + b"\\n")
"""


@pytest.mark.slow
def test_the_sacrebleu_command_gives_the_same_scores(exported, pairs, write_pairs, tmp_path):
    test = [
        (source, target)
        for (source, _), target in zip(
            pairs[::9], noisy([t for _, t in pairs[::9]], 0.2, 0), strict=True
        )
    ]
    files = write_pairs(tmp_path, "test", test)
    savedmodels.evaluate(
        exported, test=files["source"], reference=files["target"], out=tmp_path / "out"
    )
    (row,) = json.loads((tmp_path / "out/results.json").read_text())["rows"]

    def python(*arguments, stdin):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, input=stdin, capture_output=True, check=True, cwd=tmp_path
        ).stdout

    lines = python("-c", TRANSLATE, exported, stdin=(tmp_path / "test.en").read_bytes())
    printed = python(
        "-m", "sacrebleu", files["target"], "-m", "bleu", "chrf", "-b", "-w", "6", stdin=lines
    )
    assert json.loads(printed) == pytest.approx(
        [row["scores"]["bleu"], row["scores"]["chrf"]], abs=1e-6
    )
    assert 20 < row["scores"]["bleu"] < 90
