"""Scoring and showing Chinese, Japanese and Thai, which put no spaces between words."""

import math
import random

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import savedmodels
from savedmodels import systems
from savedmodels.report import explorers
from savedmodels.scoring import score_systems
from savedmodels.tasks.language_model.scoring import PERPLEXITY
from savedmodels.tasks.length_chart import length_bins
from savedmodels.tasks.registry import SCORING
from zoo_io.columns import Columns
from zoo_io.text.passages import join_lines, pack_passages, split_after_words, with_next_sentences

SENTENCES = {
    "chinese": "渡轮明天早上七点离开港口。",
    "japanese": "フェリーは明日の朝七時に港を出ます。",
    "thai": "เรือออกจากท่าพรุ่งนี้เจ็ดโมงเช้า",
    "korean": "배는 내일 아침 일곱 시에 항구를 떠납니다.",
    "english": "The ferry leaves 上海 at seven tomorrow.",
}


def test_chinese_bleu_is_sacrebleus_for_chinese(hard_inputs, tmp_path):
    results = savedmodels.evaluate(
        test=hard_inputs / "chinese.en",
        reference=hard_inputs / "chinese-reference.zh",
        systems={"mine": hard_inputs / "chinese-output.zh"},
        out=tmp_path,
    )
    scores = results.rows[0].scores
    assert (round(scores["bleu"], 1), round(scores["chrf"], 1)) == (80.2, 83.0)
    assert "tok:zh" in results.signatures["bleu"]


@pytest.mark.parametrize(
    ("language", "tokenizer", "default"),
    [
        ("chinese", "zh", "bleu"),
        ("japanese", "char", "chrf"),
        ("thai", "char", "chrf"),
        ("korean", "13a", "bleu"),
        ("english", "13a", "bleu"),
    ],
)
def test_the_references_choose_bleus_tokenizer_and_the_default_metric(language, tokenizer, default):
    references = [SENTENCES[language], "OK, see you at 7."[: 2 if tokenizer != "13a" else None]]
    outputs = [reference[:-3] for reference in references]
    expected = sacrebleu.corpus_bleu(outputs, [references], tokenize=tokenizer).score
    assert 0 < SCORING["translate"].score("bleu", outputs, references) == expected
    assert SCORING["translate"].choose_metric(None, references) == default
    assert SCORING["translate"].why_blind("bleu", references) is None


@pytest.mark.parametrize("language", ["chinese", "japanese", "thai"])
@pytest.mark.parametrize("metric", [None, "bleu"])
def test_a_system_that_writes_one_character_for_most_lines_loses(language, metric, tmp_path):
    sentence = SENTENCES[language]
    references = [sentence] * 36 + [f"{sentence} USB Type C 3"] * 4
    near = [reference[1:].replace("Type C", "C") for reference in references]
    compared = [
        systems.System(name="lazy", lines=[sentence[0]] * 36 + references[36:]),
        systems.System(name="near", lines=near),
    ]
    test = systems.TestSet("test", ["source"] * 40, references)
    results = score_systems(
        compared,
        [test],
        SCORING["translate"].choose_metric(metric, references),
        tmp_path,
        "translate",
    )
    assert results.verdicts["test"].startswith("near is best")


def test_chinese_lines_count_in_a_test_set_that_is_mostly_english():
    references = [SENTENCES["chinese"]] * 3 + ["The ferry leaves the harbour at seven."] * 7
    lazy = ["渡"] * 3 + references[3:]
    near = [reference[1:] for reference in references]
    assert SCORING["translate"].score("bleu", lazy, references) < SCORING["translate"].score(
        "bleu", near, references
    )


def test_bleu_is_blind_only_to_references_of_under_four_characters():
    assert "four characters" in SCORING["translate"].why_blind("bleu", ["港口", "图书馆"])
    assert SCORING["translate"].choose_metric(None, ["港口", "图书馆"]) == "chrf"


@pytest.mark.parametrize(
    ("line", "unit", "units"),
    [
        (SENTENCES["chinese"] * 30, "character", 13 * 30 + 1),
        (SENTENCES["thai"], "character", len(SENTENCES["thai"]) + 1),
        ("ACGT" * 100, "character", 401),
        (SENTENCES["english"], "word", 8),
    ],
)
def test_perplexity_is_per_character_where_spaces_divide_no_words(line, unit, units):
    passages = [line + "\n"]
    metric = SCORING["language-model"].scorers(passages)["perplexity"]
    (totals,) = metric.statistics([str(-units * math.log(50))], passages)
    assert metric.score(totals) == pytest.approx(50)
    assert metric.signature().startswith(f"unit:{unit}|")


def test_the_report_names_perplexitys_unit_and_survives_a_broken_model(tmp_path, monkeypatch):
    chance = random.Random(0)
    lines = [("".join(chance.choices("天地人水火", k=1500)),) for _ in range(25)]
    test = SCORING["language-model"].test_set("test", lines, Columns())

    def run_system(system, tests, task):
        """Stands in for exports, of which one gives each character a probability of e^-900."""
        cost = {"sound": math.log(5), "broken": 900 + system.seed}[system.name]
        scores = [f"{-cost * len(passage)}\t1501\t0" for passage in test.sources]
        return [systems.Output(scores, continuations=test.prompts())]

    monkeypatch.setattr("savedmodels.scoring.run_system", run_system)
    compared = [
        systems.System(name=name, seed=seed, chosen=seed == 1)
        for name in ("sound", "broken")
        for seed in (1, 2)
    ]
    results = score_systems(compared, [test], "perplexity", tmp_path, "language-model")
    assert results.rows[0].scores["perplexity"] == pytest.approx(5)
    assert results.verdicts["test"].startswith("sound ")
    assert (
        SCORING["language-model"].report.heading(PERPLEXITY, results.rows)
        == "Perplexity per character"
    )
    body = (tmp_path / "report.html").read_text().partition("<body>")[2]
    assert "Perplexity per character [95%]" in body and "per word" not in body


def test_a_prompt_is_the_first_few_words_or_characters():
    for line, prompt in (
        (SENTENCES["chinese"], "渡轮明天早上七点"),
        ("a b  c d e f g h i j", "a b c d e f g h"),
    ):
        assert SCORING["language-model"].test_set("test", [(line,)], Columns()).prompts() == [
            prompt
        ]


def test_a_passage_of_chinese_holds_about_as_much_as_one_of_english():
    assert len(list(join_lines(["天" * 333] * 40))) == len(list(join_lines(["e" * 999] * 40))) == 10


@pytest.mark.parametrize(
    "sentences",
    [["他说：“走吧。”", "真的吗？！", "好。"], ["「行こう。」", "はい。"], ["ฝนตก", "ฉันอยู่บ้าน"]],
)
def test_pretraining_splits_lines_into_sentences(sentences):
    line = (" " if sentences[0][0] == "ฝ" else "").join(sentences)
    passages = pack_passages([line], lambda texts: [1] * len(texts), room=1)
    assert list(passages) == [[sentence] for sentence in sentences]


def test_a_single_chinese_sentence_is_split_in_two_for_next_sentence_prediction():
    ((first, second, _),) = with_next_sentences([[SENTENCES["chinese"]]])
    assert first and second and first + second == SENTENCES["chinese"]


@given(st.text("ab 天地。ฉั\t", max_size=20), st.integers(0, 12))
def test_splitting_after_words_loses_no_text(text, count):
    assert "".join("".join(split_after_words(text, count)).split()) == "".join(text.split())


def test_length_bins_count_characters():
    bins = length_bins(["天" * length for length in range(1, 11)])
    assert list(bins) == ["1–2", "3–4", "5–6", "7–8", "9–10"]


def test_the_examples_that_differ_most_are_kept_first():
    references = [SENTENCES["chinese"]] * 50
    other = [SENTENCES["chinese"][1:]] * 49 + ["图书馆每周一闭馆"]
    outputs = {"a": systems.Output(references), "b": systems.Output(other)}
    test = systems.TestSet("test", ["source"] * 50, references)
    assert (
        explorers.examples(SCORING["translate"].report, test, outputs, room=800)["rows"][-1]["line"]
        == 50
    )


@pytest.mark.slow
def test_the_report_marks_the_characters_that_differ_and_adds_no_spaces(tmp_path, open_report):
    references = ["请先连接 USB 数据线。", "フェリーは港を出ます。", "ฉันอยู่บ้าน", "un café crème"]
    outputs = ["请先连接 HDMI 电源线。", "フェリーは駅を出ます。", "ฉันอยู่ร้าน", "un thé crème"]
    outputs[3] = outputs[3].replace("é", "e\u0301")
    test = systems.TestSet("test", ["source"] * 4, references)
    score_systems(
        [systems.System(name="mine", lines=outputs)], [test], "chrf", tmp_path, "translate"
    )
    page = open_report(tmp_path / "report.html")
    marked = ["HDMI", "电", "源", "駅", "ร้", "the\u0301"]
    assert page.locator("mark").all_inner_texts() == marked
    assert all(output in page.inner_text(".found") for output in outputs)
