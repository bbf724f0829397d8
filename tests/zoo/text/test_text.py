import io
import json
import random

import keras
import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

import zoo
from zoo import text
from zoo.text.bert import BertTokenizer
from zoo.text.byte_level import LETTER_OF_BYTE, ByteLevelTokenizer
from zoo.text.special import SpecialTokens
from zoo.text.unigram import UnigramTokenizer
from zoo.text.wordpiece import _split_unspaced_in_graph, split_unspaced

LINES = ["A dog runs on the beach.", "Zwei Cafés liegen am Platz.", "The dogs ran, twice."]
CORPUS = [*LINES, " ".join(LINES)] * 15  # Each word is in two distinct examples.
UNSPACED = [
    "我想取消昨天的订单。",
    "我的 Visa 卡昨天丢了，想换一张。",
    "カードをなくしたので、新しいカードがほしいです。",
    "ฉันทำบัตรหาย ต้องการบัตรใหม่",
]
LOSSLESS = [text.learn_bpe, text.learn_unigram, text.learn_characters]
LEARNERS = [*LOSSLESS, text.learn_wordpiece, text.learn_words]


def round_trip(tokenizer, texts):
    return [line.decode() for line in tokenizer.decode(tokenizer.encode(texts)).numpy()]


@pytest.fixture(scope="module", params=LOSSLESS)
def there_and_back(request):
    tokenizer = request.param(CORPUS, 300)
    return tf.function(
        lambda texts: tokenizer.decode(tokenizer.encode(texts)),
        [tf.TensorSpec([None], tf.string)],
    )


@given(line=st.text() | st.text("a ▁\ufdd001\t"))
@example(line="Acme™ costs\u00a05\u2009€,  ﬁne")
@example(line="<s> </s> <pad> <unk> <0x41> ⁇")
@example(line="▁ \ufdd01 \ufdd00 a▁b")
@example(line="\u00a0🐕 개가 ६\u00a0")
def test_text_comes_back_unchanged_but_for_outer_spaces(there_and_back, line):
    assert there_and_back([line]).numpy()[0].decode() == line.strip(" \t\n\r\v\f")


@pytest.mark.parametrize("learn", LEARNERS)
def test_every_kind_gives_its_training_text_back_after_a_config_round_trip(learn):
    tokenizer = learn(CORPUS, 300)
    config = json.loads(json.dumps(keras.saving.serialize_keras_object(tokenizer)))
    copy = keras.saving.deserialize_keras_object(config)
    assert round_trip(copy, [*CORPUS[:3], ""]) == [*CORPUS[:3], ""]
    assert copy.encode(CORPUS).to_list() == tokenizer.encode(CORPUS).to_list()
    assert learn(CORPUS, 300).vocabulary == tokenizer.vocabulary


@pytest.mark.parametrize("learn", LEARNERS)
def test_text_cannot_spell_a_special_id(learn):
    line = "<s> </s> <pad> dog"
    tokenizer = learn([line, f"a {line}", *CORPUS], 300)
    ids = set(tokenizer.encode([line]).to_list()[0])
    assert not ids & {tokenizer.pad_id, tokenizer.start_id, tokenizer.end_id}
    assert round_trip(tokenizer, [line]) == [line]


@pytest.mark.parametrize("learn", LEARNERS)
def test_every_kind_spells_new_lines_of_chinese_japanese_and_thai(learn):
    tokenizer = learn([*UNSPACED, "Visa"], 500)
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(tokenizer))
    lines = [*UNSPACED, "我想换订单", "新しい Visa カードです", "ฉันต้องการ บัตร", ""]
    assert round_trip(copy, lines) == lines


def test_the_default_kind_learns_the_words_of_scripts_without_spaces():
    lines = [*UNSPACED, "このカードは", "บัตรของฉัน"]
    assert {"昨天", "カード", "บัตร"} <= set(text.learn_bpe(lines, 500).vocabulary)


def test_chinese_with_spaces_between_its_words_keeps_those_words():
    tokenizer = text.learn_words(["取消 订单", "订单 取消 了"])
    assert tokenizer.vocabulary[4:] == ("取消", "订单", "了")


@given(line=st.text("ab猫ー。แั \t").map(str.strip))
def test_learning_and_the_graph_split_scripts_without_spaces_alike(line):
    assert [word.decode() for word in _split_unspaced_in_graph([line]).to_list()[0]] == (
        split_unspaced(line)
    )


def test_every_tokenizer_decodes_what_it_encodes_as_it_does_padded_ids():
    letters = [chr(letter) for letter in LETTER_OF_BYTE]
    bert = BertTokenizer(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "b"], "[UNK]", *[True] * 3)
    scored = [("<pad>", 0), ("<unk>", 0), ("<s>", 0), ("</s>", 0), ("▁a", -1), ("▁b", -1)]
    for tokenizer, lines in [
        (bert, ["a b", "", "a"]),
        (SpecialTokens.adding_mask(bert), ["a b", "", "a"]),
        (ByteLevelTokenizer.from_merges(letters, [], False), ["a b", "", "猫"]),
        (UnigramTokenizer.from_scores(scored, 1, b""), ["a b", "", "a"]),
        (text.learn_brackets([("a", "(S (A a))")]), ["(S A )", "", "A"]),
    ]:
        ids = tokenizer.encode(lines)
        for form in (ids, ids.to_list(), ids.to_tensor(tokenizer.pad_id).numpy()):
            assert [line.decode() for line in tokenizer.decode(form).numpy()] == lines
        assert round_trip(tokenizer, []) == []


def test_wordpiece_spells_new_words_and_words_does_not():
    assert round_trip(text.learn_wordpiece(CORPUS, 80), ["the Cat, ☃"]) == ["the Cat, <unk>"]
    assert round_trip(text.learn_words(CORPUS), ["the dogs cat dogsdog"]) == [
        "the dogs <unk> <unk>"
    ]


def test_characters_are_one_id_each():
    assert text.learn_characters(CORPUS).encode(["Cafés"]).row_lengths()[0] == 1 + 5


@pytest.mark.parametrize("learn", LEARNERS[:2] + LEARNERS[3:])
def test_a_vocabulary_too_large_for_the_text_is_shrunk_with_a_note(learn, caplog):
    tokenizer = learn(CORPUS[:2], 32000)
    assert tokenizer.size < 1000
    assert f"of only {tokenizer.size} tokens" in caplog.text


@pytest.mark.parametrize("learn", LEARNERS)
def test_a_vocabulary_too_small_names_the_size_that_works(learn):
    with pytest.raises(zoo.InputError, match=r"Use size \d+ or more") as error:
        learn(CORPUS, 3)
    least = int(str(error.value).split()[-3])
    assert learn(CORPUS, least).size <= least


@pytest.mark.parametrize("learn", LOSSLESS)
def test_more_characters_than_ids_fall_back_to_bytes(learn):
    chance = random.Random(0)
    lines = ["".join(chr(0x4E00 + chance.randrange(2000)) for _ in range(30)) for _ in range(200)]
    tokenizer = learn(lines, 500)
    assert tokenizer.size <= 500
    assert round_trip(tokenizer, lines) == lines


def test_an_existing_sentencepiece_model_keeps_its_ids(tmp_path):
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS), model_writer=proto, vocab_size=32, bos_id=-1
    )
    (tmp_path / "sp.model").write_bytes(proto.getvalue())
    tokenizer = text.load_sentencepiece(tmp_path / "sp.model")
    reference = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    assert tokenizer.encode(CORPUS[:3]).to_list() == reference.encode(CORPUS[:3])
    assert (tokenizer.pad_id, tokenizer.start_id, tokenizer.end_id) == (32, 33, 2)
    assert round_trip(tokenizer, CORPUS[:3]) == CORPUS[:3]


@pytest.mark.parametrize("content", [None, b"", b"a\t-1.0\n"])
def test_a_file_that_is_no_sentencepiece_model_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "sp.vocab").write_bytes(content)
    with pytest.raises(zoo.InputError, match=r"sp\.vocab.*Give the \.model file"):
        text.load_sentencepiece(tmp_path / "sp.vocab")
