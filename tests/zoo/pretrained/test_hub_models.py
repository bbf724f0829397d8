"""Real checkpoints, one of each kind. `benchmarks/` runs the same checks on more."""

import json
import os
import runpy
import unicodedata
from pathlib import Path

import pytest
import regex
import tokenizers

import zoo
from zoo.pretrained import hub
from zoo.pretrained.tokenizer_files import TokenizerFiles, read_json

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
TOKENIZER_FILES = [name for name in hub.EVERYTHING if "safetensors" not in name]


@pytest.fixture
def fetch(needs):
    def fetched(name, files):
        needs(os.environ.get("ZOO_HUB_TESTS"), "downloads from Hugging Face; set ZOO_HUB_TESTS=1")
        return hub.locate(name, files)

    return fetched


@pytest.mark.parametrize(
    "name",
    [
        "bert_uncased_L-2_H-128_A-2",
        "distilroberta-base",
        "distilbert-base-uncased-finetuned-sst-2-english",
        "bert-base-NER",
    ],
)
def test_an_export_gives_the_outputs_of_transformers(name, needs, fetch):
    path = Path(os.environ.get("ZOO_REFERENCE", ""), f"{name}.json")
    needs(path.exists(), "needs recorded outputs of Transformers in the folder ZOO_REFERENCE")
    reference = json.loads(path.read_bytes())
    fetch(reference["model"], hub.EVERYTHING)
    gaps = runpy.run_path(BENCHMARKS / "exactness.py")["measure"](reference)
    assert len(gaps) > 1
    assert max(gaps.values()) < 1e-3, gaps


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
# Those of docs/pretrained.md: two characters whose category has changed; marks, and ties.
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
    generate = runpy.run_path(BENCHMARKS / "token_ids.py")["generated"]
    known = regex.compile(EXCEPTIONS.get(type(ours.subwords).__name__, "(?!)"))
    texts = AWKWARD + [one for one in generate(500, unicodedata.ucd_3_2_0) if not known.search(one)]
    expected = [one.ids for one in theirs.encode_batch(texts, add_special_tokens=False)]
    assert ours.encode(texts).to_list() == expected

    encoder = zoo.RNNEncoder(width=2, embedding_width=2)
    model = zoo.Classifier(encoder, ours, labels="ab", pairs=True)
    framed = model.frame(ours.encode(["A dog."]), ours.encode(["It runs"]))
    assert framed["ids"].to_list() == [theirs.encode("A dog.", "It runs").ids]
