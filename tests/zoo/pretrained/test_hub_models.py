"""A small real model for each kind of tokenizer. `benchmarks/` runs the same checks on more.

`recorded/record.py` records what Transformers gives for them.
"""

import json
import os
import runpy
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import regex
import tokenizers
from numpy.testing import assert_allclose

import zoo
from zoo.pretrained import hub
from zoo.pretrained.tokenizer_files import TokenizerFiles, read_json
from zoo.tasks.loading import load_as

pytestmark = pytest.mark.slow

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
TOKENIZER_FILES = [name for name in hub.EVERYTHING if "safetensors" not in name]


@pytest.fixture
def fetch(needs):
    def fetched(name, files):
        needs(os.environ.get("ZOO_HUB_TESTS"), "downloads from Hugging Face; set ZOO_HUB_TESTS=1")
        return hub.locate(name, files)

    return fetched


@pytest.fixture
def recorded(fetch):
    """Download a model, and return what Transformers gave for it."""

    def read(name):
        path = Path(__file__).parent / f"recorded/real/{name}.json"
        outputs = json.loads(path.read_bytes())
        fetch(outputs["model"], hub.EVERYTHING)
        return outputs

    return read


def test_an_export_with_wordpiece_gives_the_outputs_of_transformers(recorded):
    measure = runpy.run_path(BENCHMARKS / "exactness.py")["measure"]
    gaps = measure(recorded("bert_uncased_L-2_H-128_A-2"))
    assert gaps.keys() == {"ids", "hidden", "fill_mask"}
    assert all(gap < 1e-3 for gap in gaps.values()), gaps


@pytest.mark.parametrize(
    "name, scheme", [("bert_uncased_L-2_H-128_A-2", ""), ("albert-base-v2", "hf://")]
)
def test_a_text_encoder_gives_the_states_of_transformers(name, scheme, recorded):
    measure, outputs = (
        runpy.run_path(BENCHMARKS / "exactness.py")["measure_text_encoder"],
        recorded(name),
    )
    gaps = measure(outputs, scheme + outputs["model"])
    assert all(gap < 1e-3 for gap in gaps.values()), gaps


def test_a_model_with_byte_level_bpe_gives_the_outputs_of_transformers(recorded, caplog):
    outputs = recorded("distilgpt2")
    model = load_as(outputs["model"])
    ids = {case["text"]: case["ids"] for case in outputs["ids"]}
    assert model.tokenizer.encode(list(ids)).to_list() == list(ids.values())
    for case in outputs["language_model"]:
        (score,), predicted_tokens = model.score([case["text"]]), len(ids[case["text"]]) - 1
        assert_allclose(-score / predicted_tokens, case["mean_negative_log_likelihood"], atol=1e-3)
    assert "unused" not in caplog.text


def test_a_model_with_a_unigram_tokenizer_gives_the_outputs_of_transformers(recorded):
    outputs = recorded("paraphrase-multilingual-MiniLM-L12-v2")
    model = load_as(outputs["model"])
    unframed = {case["text"]: case["ids"][1:-1] for case in outputs["ids"]}
    assert model.tokenizer.encode(list(unframed)).to_list() == list(unframed.values())
    for case in outputs["hidden"]:
        ends = np.array([case["first_token"], case["last_token"]])
        last_layer = model.hidden_states(case["text"])[-1]
        assert_allclose(last_layer[[0, -1], : ends.shape[1]], ends, atol=1e-3)


AWKWARD = [
    "ΟΔΟΣ İstanbul Straße ﬁn ½",
    "  two  spaces\tand a tab \n",
    "it's 'S we'll ६ १२",
    "a [MASK] b <mask>, [SEP]</s> <unk> [PAD]<pad>",
    "soft\xadhyphen\x00 zero\u200bwidth\u2009thin",
    "한국어 東京 🐕",
    "é" * 100 + " " + "é" * 101,
    "",
]
# The differences that the manual lists: two characters whose Unicode category has changed,
# and for a unigram tokenizer, combining marks and splits that tie.
EXCEPTIONS = {"BertTokenizer": "[\u166d\u1734]", "UnigramTokenizer": r"\p{M}|(.)\1\1|[…‴]"}


@pytest.mark.parametrize(
    "name",
    [
        "google-bert/bert-base-uncased",
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_ids_are_those_of_the_tokenizers_library(name, fetch):
    folder = fetch(name, TOKENIZER_FILES)
    ours = TokenizerFiles(folder).build(read_json(folder / "config.json")["vocab_size"])
    theirs = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    generated = runpy.run_path(BENCHMARKS / "token_ids.py")["generated"](500, unicodedata.ucd_3_2_0)
    known = regex.compile(EXCEPTIONS.get(type(ours.subwords).__name__, "(?!)"))
    texts = AWKWARD + [text for text in generated if not known.search(text)]
    expected = [encoded.ids for encoded in theirs.encode_batch(texts, add_special_tokens=False)]
    assert ours.encode(texts).to_list() == expected

    encoder = zoo.RNNEncoder(width=2, embedding_width=2)
    model = zoo.Classifier(encoder, ours, labels="ab", pairs=True)
    framed = model.frame(ours.encode(["A dog."]), ours.encode(["It runs"]))
    assert framed["ids"].to_list() == [theirs.encode("A dog.", "It runs").ids]
