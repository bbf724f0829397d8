"""Sentence encoders give the vectors of Sentence Transformers, or are refused."""

import json
import os
from pathlib import Path

import keras
import pytest
from numpy.testing import assert_allclose

import zoo
from savedmodels.runtime.exported import Exported
from zoo.tasks.loading import load_as

TEXTS = ["The old dog sees the cat.", "A cat runs", "", "Two dogs, one cat? " * 150]


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("variant", ["first-token", "side-by-side", "dense"])
def test_pooling_dense_layers_length_and_prompt_are_the_checkpoints(variant, tiny_sentence_encoder):
    folder, outputs = tiny_sentence_encoder(variant)
    assert_allclose(load_as(str(folder), "embed").embed(TEXTS), outputs["default"], atol=1e-4)


@pytest.mark.parametrize("prompt", ["query", "the dog "])
def test_a_prompt_is_given_by_its_name_or_as_text(prompt, tiny_sentence_encoder):
    folder, outputs = tiny_sentence_encoder("dense")
    model = load_as(str(folder), "embed", prompt=prompt)
    assert_allclose(model.embed(TEXTS), outputs["query"], atol=1e-4)


def test_the_flags_of_earlier_versions_are_read(tiny_sentence_encoder):
    folder, outputs = tiny_sentence_encoder("first-token")
    flags = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / "1_Pooling/config.json").write_text(json.dumps(flags))
    edit(folder / "tokenizer_config.json", model_max_length=512)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 12}')
    assert_allclose(load_as(str(folder), "embed").embed(TEXTS), outputs["default"], atol=1e-4)


@pytest.mark.slow
def test_the_vector_and_the_licence_survive_saving_and_export(tiny_sentence_encoder, tmp_path):
    folder, outputs = tiny_sentence_encoder("dense")
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    zoo.TextEmbedder(zoo.Encoder.from_pretrained(folder)).save(tmp_path / "model.keras")
    keras.saving.load_model(tmp_path / "model.keras").export(tmp_path / "export")
    exported = Exported(tmp_path / "export")
    vectors = [found["embedding"] for found in exported.call("serving_default", TEXTS)]
    assert_allclose(vectors, outputs["default"], atol=1e-4)
    assert exported.description["architecture"]["encoder"]["licence"] == "mit"


def test_a_head_reads_the_direction_of_that_vector(tiny_sentence_encoder):
    folder, outputs = tiny_sentence_encoder("dense")
    model = zoo.Classifier(zoo.Encoder.from_pretrained(folder), labels="ab")
    assert_allclose(model.read_out(TEXTS[:2]).vectors / 4**0.5, outputs["default"][:2], atol=1e-4)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: edit(folder / "2_Dense/config.json", use_residual=True), "a residual"),
        (lambda folder: (folder / "2_Dense/model.safetensors").unlink(), "without 2_Dense/model"),
        (lambda folder: edit(folder / "1_Pooling/config.json", pooling_mode="median"), "not known"),
        (lambda folder: (folder / "1_Pooling/config.json").unlink(), "config.json is missing"),
    ],
)
def test_a_vector_that_would_be_wrong_is_refused(damage, cause, tiny_sentence_encoder):
    folder, _ = tiny_sentence_encoder("dense")
    damage(folder)
    with pytest.raises(zoo.InputError, match=cause):
        load_as(str(folder), "embed")


def test_a_prompt_needs_a_sentence_encoder(tiny_checkpoint):
    with pytest.raises(zoo.InputError, match="`prompt` is for a sentence encoder"):
        load_as(str(tiny_checkpoint("bert", "pretraining")[0]), "embed", prompt="query: ")


@pytest.mark.slow
def test_a_real_model_cuts_pools_and_normalises_as_sentence_transformers_does(needs):
    needs(os.environ.get("ZOO_HUB_TESTS"), "downloads from Hugging Face; set ZOO_HUB_TESTS=1")
    outputs = json.loads((Path(__file__).parent / "recorded/sentences/real.json").read_bytes())
    model = load_as(outputs["model"])
    assert_allclose(model.embed(TEXTS)[:, :32], outputs["default"], atol=1e-4)
    assert model.encoder.licence == "apache-2.0"
