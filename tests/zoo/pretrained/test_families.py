"""A tiny random checkpoint of each family, against the outputs that Transformers gave for it.

`recorded/record.py` makes the checkpoints and records the outputs.
"""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import zoo
from zoo.pretrained.families import FAMILIES
from zoo.tasks.loading import load_as

ENCODERS = [kind for kind, family in FAMILIES.items() if family.decoder is None]
TOLERANCE = 2e-5
EXACTNESS = Path(__file__).parents[3] / "benchmarks/exactness.py"


def column(cases, key):
    return [case[key] for case in cases]


def assert_close(found, expected):
    assert_allclose(found, expected, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("family", ENCODERS)
def test_an_encoder_gives_the_states_of_transformers(family, tiny_checkpoint):
    folder, recorded = tiny_checkpoint(family, "masked-lm")
    model = zoo.TextEmbedder(zoo.Encoder.from_pretrained(folder))
    pieces = model.tokenizer.encode(column(recorded["ids"], "text")).to_list()
    assert pieces == [ids[1:-1] for ids in column(recorded["ids"], "ids")]
    for case in recorded["hidden"]:
        last_layer = model.hidden_states(case["text"])[-1]
        assert_close(last_layer[[0, -1]], [case["first_token"], case["last_token"]])


@pytest.mark.slow
@pytest.mark.parametrize("family", ENCODERS)
def test_a_masked_lm_gives_the_probabilities_of_transformers(family, tiny_checkpoint, caplog):
    folder, recorded = tiny_checkpoint(family, "masked-lm")
    model, cases = load_as(str(folder)), recorded["fill_mask"]
    for candidates, case in zip(model.fill_mask(column(cases, "text")), cases, strict=True):
        assert_close([probability for _, probability in candidates], case["probabilities"])
    assert "not use" not in caplog.text and "a new" not in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("pairs", [False, True], ids=["texts", "pairs"])
@pytest.mark.parametrize("family", ENCODERS)
def test_a_classifier_gives_the_probabilities_of_transformers(family, pairs, tiny_checkpoint):
    folder, recorded = tiny_checkpoint(family, "classifier")
    cases = [case for case in recorded["classify"] if ("text_pair" in case) == pairs]
    texts = [(case["text"], case["text_pair"]) if pairs else case["text"] for case in cases]
    model = load_as(str(folder), pairs=pairs)
    assert model.labels == ("NO", "MAYBE", "YES")
    assert_close(model.probabilities(texts), column(cases, "probabilities"))


@pytest.mark.slow
@pytest.mark.parametrize("family", [kind for kind in ENCODERS if not FAMILIES[kind].refused_heads])
def test_a_tagger_gives_the_tags_of_transformers(family, tiny_checkpoint):
    folder, recorded = tiny_checkpoint(family, "tagger")
    model, cases = load_as(str(folder)), recorded["tag"]
    found, expected = model.probabilities(column(cases, "text")), column(cases, "probabilities")
    assert_close(np.concatenate(found), np.concatenate(expected))
    assert [" ".join(tags) for tags in model.tag(column(cases, "text"))] == column(cases, "tags")


def test_berts_next_sentence_head_gives_the_logits_of_transformers(tiny_checkpoint):
    folder, recorded = tiny_checkpoint("bert", "pretraining")
    model = zoo.Pretrainer(zoo.Encoder.from_pretrained(folder))
    for case in recorded["next_sentence"]:
        summary = model.encode({key: np.array([case[key]]) for key in ("ids", "segments")}).summary
        assert_close(model.next_sentence(summary)[0], case["logits"])


@pytest.mark.slow
def test_gpt2_gives_the_likelihoods_and_continuations_of_transformers(tiny_checkpoint, caplog):
    folder, recorded = tiny_checkpoint("gpt2", "language-model")
    cases = recorded["language_model"]
    decoder, continuation = zoo.Decoder.from_pretrained(folder), len(cases[0]["greedy_next_ids"])
    model = zoo.LanguageModel(decoder, max_length=40, continuation=continuation)
    texts = column(cases, "text")
    predicted_tokens = np.array([len(ids) - 1 for ids in column(recorded["ids"], "ids")])
    mean_loss = -np.array(model.score(texts)) / predicted_tokens
    assert_close(mean_loss, column(cases, "mean_negative_log_likelihood"))
    assert model.generate(texts) == column(cases, "greedy_text")
    assert "not use" not in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "head", "outputs"),
    [
        ("distilbert", "classifier", ["classify"]),
        ("bert", "tagger", ["tag"]),
        ("roberta", "masked-lm", ["hidden", "fill_mask"]),
        ("modernbert", "masked-lm", ["hidden", "fill_mask"]),
        ("marian", "translator", ["seq2seq"]),
        ("gpt2", "language-model", ["language_model"]),
    ],
)
def test_an_export_gives_the_outputs_of_transformers(family, head, outputs, tiny_checkpoint):
    folder, recorded = tiny_checkpoint(family, head)
    gaps = runpy.run_path(EXACTNESS)["measure"](recorded | {"model": str(folder)})
    assert gaps.keys() == {"ids", *outputs}
    assert all(gap < 1e-4 for gap in gaps.values()), gaps
