"""KerasHub's backbones as encoders, from small random presets."""

import json
import subprocess
import sys

import keras
import keras_hub
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import training
import zoo

pytestmark = pytest.mark.slow

FAMILIES = ["Albert", "DebertaV3", "Electra", "Bert", "DistilBert", "Roberta", "XLMRoberta"]
TEXTS = ["one two", "five", "two two four one", "three one"]
WITHOUT_THE_PROJECT = """
import json, sys
sys.modules.update(dict.fromkeys(["zoo", "zoo_io", "keras_hub", "keras_nlp"]))
import tensorflow as tf, tensorflow_text
texts = tf.constant(json.loads(sys.argv[1]))
serve = lambda path: tf.saved_model.load(path).signatures["serving_default"](text=texts)
print(json.dumps([serve(path)["probabilities"].numpy().tolist() for path in sys.argv[2:]]))
"""


def saved(parts, folder):
    for part in parts:
        part.save_to_preset(folder)
    return folder


def test_each_family_gives_the_backbones_states_also_from_files_without_the_project(
    tiny_backbone, tmp_path
):
    wanted = []
    for family in FAMILIES:
        backbone, tokenizer = tiny_backbone(family)
        encoder = zoo.Encoder.from_pretrained(saved((backbone, tokenizer), tmp_path / family))
        model = zoo.Classifier(encoder, labels="ab")
        for text, vector in zip(TEXTS, model.read_out(TEXTS).vectors, strict=True):
            ids = np.array([[tokenizer.start_token_id, *tokenizer(text), tokenizer.end_token_id]])
            given = {"token_ids": ids, "padding_mask": ids * 0 + 1, "segment_ids": ids * 0}
            outputs = backbone({name: given[name] for name in backbone.input})
            states = outputs["sequence_output"] if isinstance(outputs, dict) else outputs
            assert_allclose(vector, np.mean(states[0], 0), atol=1e-5, err_msg=family)
        model.head.kernel.assign(50 * model.head.kernel)
        wanted.append(model.predict(TEXTS, verbose=0))
        model.save(tmp_path / "model.keras")
        keras.saving.load_model(tmp_path / "model.keras").export(tmp_path / f"{family}-export")
    exports = [tmp_path / f"{family}-export" for family in FAMILIES]
    command = [sys.executable, "-c", WITHOUT_THE_PROJECT, json.dumps(TEXTS), *exports]
    assert_allclose(json.loads(subprocess.check_output(command)), wanted, atol=1e-5)


@pytest.mark.parametrize(
    "family, make, answers",
    [
        ("Albert", lambda *parts: zoo.Tagger(*parts, "ab"), ["a b", "a", "b b a a", "b a"]),
        ("DebertaV3", lambda *parts: zoo.Regressor(*parts), [2, 1, 4, 2]),
        ("Electra", lambda *parts: zoo.Classifier(*parts, "ab", freeze_embeddings=True), [*"abba"]),
    ],
    ids=["tag", "regress", "classify"],
)
def test_a_backbone_with_its_tokenizer_learns(family, make, answers, tiny_backbone):
    backbone, tokenizer = tiny_backbone(family)
    table = backbone.token_embedding.embeddings.numpy()
    model = make(backbone, tokenizer)
    model.compile()
    losses = model.fit(TEXTS, answers, epochs=60, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2
    is_kept = np.array_equal(table, backbone.token_embedding.embeddings.numpy())
    assert is_kept == model.options.freeze_embeddings


def test_a_pair_is_framed_as_keras_hub_frames_it(tiny_backbone):
    for family in ("Bert", "Roberta"):
        backbone, tokenizer = tiny_backbone(family)
        kind = getattr(keras_hub.models, f"{family}TextClassifierPreprocessor")
        outputs = backbone(kind(tokenizer, 16)(x=(TEXTS[:1], TEXTS[1:2])))
        states = outputs["sequence_output"] if isinstance(outputs, dict) else outputs
        reader = zoo.TextEncoder(backbone, tokenizer, pooling="first")
        assert_allclose(reader([tuple(TEXTS[:2])]), states[:, 0], atol=1e-5)


def test_low_rank_adapters_are_trained_saved_and_exported(tiny_backbone, tmp_path):
    backbone, tokenizer = tiny_backbone("Bert")
    backbone.enable_lora(2)
    model = zoo.Classifier(backbone, tokenizer, "ab")
    model.compile(keras.optimizers.Adam(0.1))
    model.fit(TEXTS, [*"abba"], epochs=3, verbose=0)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert len(loaded.trainable_weights) == len(model.trainable_weights)
    loaded.export(tmp_path / "export")
    exported = tf.saved_model.load(tmp_path / "export")
    assert_allclose(exported.serve(TEXTS), model(TEXTS), atol=1e-5)


def test_what_would_be_wrong_is_refused(tiny_backbone, tmp_path):
    backbone, tokenizer = tiny_backbone("Bert")
    for arguments, options, remedy in [
        (tiny_backbone("FNet"), {}, "padding_mask"),
        (tiny_backbone("GPT2"), {}, "from left to right"),
        ((backbone, None), {}, "its own tokenizer"),
        ((backbone, tiny_backbone("Albert")[1]), {}, "was trained with"),
        ((backbone, tokenizer), {"features": "last-four"}, "only its last layer"),
    ]:
        with pytest.raises(zoo.InputError, match=remedy):
            zoo.Classifier(*arguments, "ab", **options)
    with pytest.raises(zoo.InputError, match="in float32"):
        zoo.Classifier(backbone, tokenizer, "ab").export(tmp_path / "small", precision="int8")
    with pytest.raises(zoo.InputError, match="KerasHub cannot load"):
        zoo.Encoder.from_pretrained(saved([backbone], tmp_path / "without-tokenizer"))


def test_a_preset_stands_in_a_comparison(tiny_backbone, pairs, tmp_path):
    frame = pd.DataFrame({"text": text, "label": text.split()[0]} for text, _ in pairs[:200])
    folder = saved(tiny_backbone("Albert"), tmp_path / "preset")
    recipe = {
        "task": "classify",
        "data": {"train": frame[::2], "test": frame[1::2]},
        "budget": {"steps": 4},
        "training": {"validations": 1},
        "models": {
            "hub": {"keras_hub": folder},
            "probe": {"keras_hub": folder, "features": "probe"},
        },
    }
    with pytest.raises(zoo.InputError, match=r"models\.hub\.keras_hub: .* in float32"):
        training.compare(recipe, tmp_path / "out", overrides={"export.also": "int8"})
    results = training.compare(recipe, tmp_path / "out")
    assert {row.model for row in results.rows if row.scores} >= {"hub", "probe", "tf-idf"}
    (stored,) = tmp_path.glob("out/runs/hub/*/model.keras")
    assert f"keras_hub: {folder}" in (tmp_path / "out/recipe.yaml").read_text()
    again = zoo.TextEncoder.from_pretrained(stored)(TEXTS)
    assert_allclose(again, keras.saving.load_model(stored).read_out(TEXTS).vectors, atol=1e-5)
