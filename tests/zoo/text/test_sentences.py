"""Where a text is split into sentences, and how sentences are joined."""

import datetime

import pytest
import tensorflow as tf
from babel.dates import format_date
from hypothesis import given
from hypothesis import strategies as st

from zoo.text.sentences import ends_like_a_sentence, split_sentences, with_separator

split_in_graph = tf.function(split_sentences, input_signature=[tf.TensorSpec([None], tf.string)])


def split(*texts):
    sentences = split_in_graph(tf.constant(texts, tf.string))
    found = [[] for _ in texts]
    for sentence, row in zip(sentences.text.numpy(), sentences.rows.numpy(), strict=True):
        found[row].append(sentence.decode())
    return found


WHOLE = [
    "",
    " A dog runs.  ",
    "3. Mai 1987",
    "Sie kam am 3. Mai 1987 zum 100. Geburtstag.",
    "3. 5. 1987",
    "1987. 5. 3.",
    "1987. május 3.",
    "3. svibnja 1987. godine",
    "Dr. Smith met Mrs. Jones and Prof. Lee in St. Louis on Jan. 5.",
    "dr. smith met the u.s. troops on 3. mai.",
    "U.S. troops and the U.S. Army left at 5 p.m. Monday.",
    "Er mag Obst, z. B. Äpfel bzw. Birnen, ca. 20 Stück.",
    "Zeitungen, z. B. Die Zeit, oder Bands, e.g. The Who.",
    "Pi is 3.14, see example.com or No. 5.",
    "J. R. R. Tolkien wrote it.",
    "1. The first step.",
    '"Stop!" he said, approx. twice.',
    "Он живёт в г. Москве на ул. Ленина.",
    "「行こう。」と彼は言った。",
    "円周率は３．１４です。",
]
PARAGRAPHS = [
    ["A dog runs.", "Does it bark?", "Yes!", "2 cats sleep."],
    ["He was born in 1987.", "Tom wasn't.", "Pi is 3.14.", "Ask Dr. Smith."],
    ["They left the U.S.", "The war was over."],
    ["She is 25.", "He is not."],
    ['He said: "Go."', '"Why?"', "(Nobody knew.)", "It ended."],
    ["Er ging.", "»Komm!«", "Öl fehlt.", "„Ja.“", "Gut."],
    ["« Viens. »", "Il part !", "Ça va ?"],
    ["Hola.", "¿Qué tal?"],
    ["1. Open the file.", "2. Close it."],
    ["a dog runs .", "dr. smith sleeps .", "it rains ."],
    ["one two three.", "four five."],
    ["Собака бежит.", "Кошка спит."],
    ["कुत्ता दौड़ता है।", "बिल्ली सोती है।"],
    ["هل أنت بخير؟", "نعم.", "شكرا."],
    ["개가 달린다.", "고양이가 잔다."],
]
UNSPACED_PARAGRAPHS = [
    ["狗在跑。", "猫呢？", "他说：“走吧！”", "好!", "走了。"],
    ["犬が走る。", "「本当？」", "はい、３．１４です．", "ところで猫は寝る。"],
]


@pytest.mark.parametrize("text", WHOLE)
def test_a_single_sentence_stays_as_it_is(text):
    assert split(text) == [[text]]


@pytest.mark.parametrize("sentences", PARAGRAPHS)
def test_a_paragraph_is_split_at_any_white_space(sentences):
    texts = [gap.join(sentences) for gap in (" ", "  ", "\r\n", "\u00a0")]
    assert split(*texts) == [sentences] * len(texts)


@pytest.mark.parametrize("sentences", UNSPACED_PARAGRAPHS)
def test_chinese_and_japanese_need_no_space_after_a_sentence(sentences):
    assert split("".join(sentences), " ".join(sentences)) == [sentences] * 2


@pytest.mark.parametrize(
    "locale", ["en", "de", "fr", "es", "pt", "it", "nl", "sv", "da", "fi", "cs", "pl", "ru", "ko"]
)
def test_a_date_stays_whole(locale):
    days = [datetime.date(1987, month, 2 * month) for month in range(1, 13)]
    styles = "short", "medium", "long", "full"
    dates = [format_date(day, style, locale) for day in days for style in styles]
    assert split(*dates) == [[date] for date in dates]


def test_a_blank_line_ends_a_sentence_and_a_line_break_does_not():
    assert split("A title\n\nA dog\nRuns.\n\n") == [["A title", "A dog\nRuns.\n\n"]]


def test_broken_bytes_and_a_nul_do_not_disturb_it():
    assert split(b"One \xff two. Three \x00 four. Five.") == [
        ["One \ufffd two.", "Three \x00 four.", "Five."]
    ]
    assert split() == []


PIECES = ["The", "Dog", "dog", "z", "B", "3", ".", ". ", "! ", "。", "狗", '"', " ", "\n"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=5))
def test_only_white_space_is_lost_and_neighbours_do_not_matter(texts):
    for text, sentences in zip(texts, split(*texts), strict=True):
        assert "".join("".join(sentences).split()) == "".join(text.split())
        assert [sentences] == split(text)


def test_dates_and_labels_do_not_end_like_sentences():
    sentences = ["A dog runs.", "a dog runs .", 'He said "no".', '"Why?"', "狗在跑。"]
    others = ["3. Mai 1987", "1987. május 3.", "Open file", ""]
    assert all(ends_like_a_sentence(tf.constant(sentences)))
    assert not any(ends_like_a_sentence(tf.constant(others)))


def test_a_space_follows_a_sentence_except_in_unspaced_chinese_and_japanese():
    spaced = ["Ein Hund.", "개가 달린다.", "สุนัขวิ่ง", "狗 在 跑 。", "He wrote 狗 twice."]
    unspaced = ["狗在跑。", "他说：“走吧！”", "犬が走る", "これはDVD。", ""]
    found = [line.decode() for line in with_separator(tf.constant(spaced + unspaced)).numpy()]
    assert found == [f"{line} " for line in spaced] + unspaced
