"""What the `tf-idf` baseline learns, and what no export of a run gives away."""

import base64
import csv
import itertools
import re
import zipfile

import pytest
from PIL import Image

import training
from savedmodels.runtime.exported import Exported
from training.data.corpus import AnnotatedCorpus
from training.loop.baselines import train_baselines
from training.tasks.registry import TRAINING
from training.tasks.translate.corpus import RecordCorpus, SourceCorpus
from zoo.text import learn_words
from zoo_io.columns import Columns

SETTINGS = {"metric": "accuracy", "class_weight": None}
SECRETS = ["Quillfeather", "4929173355018842", "xK9vTz7wQ"]
PRIVATE = "I am Quillfeather with account 4929173355018842 and password xK9vTz7wQ"

# For each language: ways to begin, two similar requests, ways to end.
REQUESTS = {
    "chinese": (
        ["我想", "请帮我", "我要", "麻烦"],
        ["从北京到上海", "从上海到北京"],
        ["的票", "订票", "买票"],
    ),
    "japanese": (
        ["きょうは", "あしたは", "いまから", "また"],
        ["かいたい", "うりたい"],
        ["です", "ですね", "よ"],
    ),
    "thai": (["ฉันอยาก", "ผมต้องการ", "ช่วย", "ขอ"], ["เปิดบัญชี", "ปิดบัญชี"], ["ครับ", "ค่ะ", "ด้วย"]),
}


def corpus_of(train, valid):
    return AnnotatedCorpus(
        "classify", train, valid, [], {}, labels=sorted({row[-1] for row in train})
    )


def known_terms(train):
    model = TRAINING["classify"].fit_baseline("tf-idf", corpus_of(train, train), SETTINGS).module
    return {term.decode().partition(" ")[2] for term in model.ids.export()[0].numpy()}


def contents(path):
    """Return a file's bytes, with those of the archive or the base64 in it."""
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        stored = b"".join(archive.read(name) for name in archive.namelist())
    return stored + b"".join(map(base64.b64decode, re.findall(rb'"proto": "(.*?)"', stored)))


@pytest.mark.slow
def test_a_name_an_account_number_and_a_password_are_in_no_file_of_any_export(tmp_path):
    rows = [(f"{word} my account {n}", word) for n in range(8) for word in ("open", "close")]
    private = [(PRIVATE, "open"), (PRIVATE.lower(), "close"), (f"{PRIVATE}.", "open")] * 5
    with (tmp_path / "a.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("text", "label"), *private, *rows])
    recipe = {
        "task": "classify",
        "data": dict.fromkeys(("train", "valid", "test"), tmp_path / "a.csv"),
        "budget": {"steps": 2},
        "training": {"validations": 1, "precision": "float32"},
        "models": {"own": dict(architecture="transformer", layers=1, width=8, heads=2)},
    }
    results = training.compare(recipe, tmp_path / "out")
    exports = tmp_path / "out/savedmodels"
    stored = {
        folder.name: b"".join(contents(path) for path in folder.rglob("*") if path.is_file())
        for folder in exports.glob("[!.]*/")
    }
    stored["keras"] = contents(tmp_path / "out" / results.rows[0].keras)
    for name in ("own", "tf-idf", "keras"):
        assert b"account" in stored[name]
    for content, secret in itertools.product(stored.values(), SECRETS):
        assert secret[:7].lower().encode() not in content.lower()


def test_terms_are_those_of_two_distinct_examples_and_single_characters():
    train = [("red fox", "x"), ("Red fox", "y"), ("red hen 7", "y"), ("old red hen old", "x")]
    assert known_terms(train) == {"red", "hen", "red hen", "7"}


def test_the_two_texts_of_a_pair_are_one_example():
    train = [("red fox", "the fox", "x"), ("the fox", "red fox", "x"), ("red hen", "an egg", "y")]
    assert known_terms(train) == {"red"}


def test_a_pair_of_characters_without_spaces_must_repeat_too():
    train = [("欧阳修的卡", "x"), ("我的卡", "y")]
    assert known_terms(train) == {*"欧阳修我的卡", "的 卡"}


@pytest.mark.slow
def test_it_trains_when_no_term_repeats(tmp_path):
    train = [("alpha", "x"), ("beta", "y"), ("gamma", "y")]
    train_baselines(corpus_of(train, train), tmp_path, SETTINGS, {})
    answers = Exported(tmp_path / "savedmodels/tf-idf").call(
        "serving_default", ["alpha", "delta", ""]
    )
    for answer in answers:  # Calibration allows for one more error than it has seen.
        assert answer["probabilities"] == pytest.approx([2 / 5, 3 / 5], abs=0.01)


@pytest.mark.slow
def test_its_export_tells_new_chinese_japanese_and_thai_requests_apart(tmp_path):
    train, unseen = [], []
    for language, (starts, requests, ends) in REQUESTS.items():
        for start, end, (label, request) in itertools.product(starts, ends, enumerate(requests)):
            part = unseen if start == starts[-1] else train
            part.append((start + request + end, f"{language} {label}"))
    train_baselines(corpus_of(train, train), tmp_path, SETTINGS, {})
    texts, labels = zip(*unseen, strict=True)
    assert Exported(tmp_path / "savedmodels/tf-idf").texts("label", texts) == list(labels)


def test_the_same_text_for_two_records_or_images_is_in_two_examples(tmp_path):
    records = [("1\tsun", "fine"), ("2\tsun", "fine"), ("3\tfog", "grey"), ("3\tFog", "grey")]
    corpus = RecordCorpus(
        "translate", records, [], [], {}, Columns.parse({"record": ["day", "sky"]})
    )
    assert learn_words(corpus.texts()).vocabulary[4:] == ("fine",)

    for name, shade in (("a", 0), ("b", 1), ("c", 2), ("copy of c", 2)):
        Image.new("L", (2, 2), shade).save(tmp_path / f"{name}.png")
    captions = {"a": "dark", "b": "dark", "c": "grey", "copy of c": "grey"}
    images = [(str(tmp_path / f"{name}.png"), caption) for name, caption in captions.items()]
    columns = Columns.parse({"sources": {"photo": "image"}})
    corpus = SourceCorpus("translate", images, [], [], {}, columns)
    assert learn_words(corpus.texts()).vocabulary[4:] == ("dark",)
