"""Tiny random T5, BART and Marian checkpoints, against what Transformers gave for them."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo.pretrained import open_source
from zoo.pretrained.families import FAMILIES

CHECKPOINTS = [(kind, "translator") for kind in FAMILIES if FAMILIES[kind].decoder] + [
    ("t5", "gated")
]
PAIRS = [("the dog runs.", "the cat sees"), ("the old cat", "the dog")]


def edit(path, **values):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | values))


def recorded_pairs(recorded):
    return [(case["text"], case["target"]) for case in recorded["seq2seq"]]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "head"), CHECKPOINTS)
def test_it_gives_the_ids_scores_and_outputs_of_transformers_also_after_saving(
    family, head, tiny_checkpoint, tmp_path, caplog
):
    folder, recorded = tiny_checkpoint(family, head)
    zoo.Translator.from_pretrained(folder).save(tmp_path / "model.keras")
    model, cases = keras.saving.load_model(tmp_path / "model.keras"), recorded["seq2seq"]
    for case in recorded["ids"]:
        assert model.source_ids(tf.constant([case["text"]])).numpy().tolist() == [case["ids"]]
    pairs, wanted = recorded_pairs(recorded), [case["log_probability"] for case in cases]
    assert_allclose(model.score(pairs), wanted, atol=1e-4)
    for case in cases:
        encoded = model.encode(model.source_ids(tf.constant([case["text"]])))
        ids = model.search(encoded, 1, 0.0, 20).ids[0, 0].numpy().tolist()
        assert ids[: len(case["greedy_ids"]) - 1] == case["greedy_ids"][1:]
    model.compile()
    tokens = sum(len(case["target_ids"]) for case in cases)
    assert_allclose(model.evaluate(pairs, verbose=0)[0], -sum(wanted) / tokens, atol=1e-4)
    assert "not use" not in caplog.text


@pytest.mark.slow
def test_fine_tuning_learns_the_pairs_and_drops_the_checkpoints_lengths(tiny_checkpoint):
    folder, _ = tiny_checkpoint("t5", "gated")
    encoder = zoo.Encoder.from_pretrained(folder, dropout=0.0, attention_dropout=0.0)
    model = zoo.Translator.around(encoder, prefix="old ")
    model.compile(keras.optimizers.Adam(0.03))
    assert model.label_smoothing == 0 and not model.fresh_weights()
    model.fit(PAIRS * 150, batch_size=2, verbose=0)
    assert model.translate([source for source, _ in PAIRS]) == [target for _, target in PAIRS]


def test_a_prefix_is_read_as_the_start_of_each_source(tiny_checkpoint):
    folder, _ = tiny_checkpoint("t5", "translator")
    plain, prefixed = (zoo.Translator.from_pretrained(folder, prefix=p) for p in ("", "the old "))
    wanted = plain.source_ids(tf.constant(["the old dog"]))
    assert np.array_equal(prefixed.source_ids(tf.constant(["dog"])), wanted)
    assert np.array_equal(next(iter(prefixed.batches([("dog", "cat")])))["source"], wanted)


def test_the_generation_config_sets_the_search_unless_it_is_given(tiny_checkpoint):
    folder, _ = tiny_checkpoint("bart", "translator")
    edit(folder / "generation_config.json", num_beams=6, length_penalty=2.0)
    options = zoo.Translator.from_pretrained(folder, length_penalty=0.5).options
    assert (options.beam, options.length_penalty, options.no_repeat_ngram) == (6, 0.5, 2)


@pytest.mark.parametrize(
    ("family", "head", "file", "change", "message"),
    [
        ("bart", "translator", "generation_config", {"repetition_penalty": 1.3}, "repetition_pen"),
        ("bart", "translator", "generation_config", {"bad_words_ids": [[7]]}, "bad_words_ids"),
        ("bart", "translator", "config", {"normalize_before": True}, "normalize_before"),
        ("t5", "translator", "config", {"architectures": ["T5EncoderModel"]}, "writes text"),
        ("t5", "translator", "config", {"d_model": 2**20, "d_ff": 2**22}, "GiB of memory"),
        ("bert", "masked-lm", "config", {"num_hidden_layers": 10**11}, "GiB of memory"),
        ("marian", "translator", "tokenizer_config", {"separate_vocabs": True}, "separate_vocabs"),
        ("modernbert", "masked-lm", "config", {"norm_bias": True}, "norm_bias"),
        ("modernbert", "masked-lm", "config", {"layer_types": ["sliding_attention"]}, "unevenly"),
        ("mpnet", "masked-lm", "config", {"relative_attention_num_buckets": 8}, "num_buckets"),
    ],
)
def test_what_would_give_other_outputs_or_not_fit_is_refused_before_weights_are_read(
    family, head, file, change, message, tiny_checkpoint
):
    folder, _ = tiny_checkpoint(family, head)
    (folder / "model.safetensors").unlink()
    edit(folder / f"{file}.json", **change)
    with pytest.raises(zoo.InputError, match=message):
        open_source(folder, {})


def test_each_kind_of_checkpoint_is_refused_for_the_other_kinds_task(tiny_checkpoint):
    with pytest.raises(zoo.InputError, match="is for a translator"):
        encoder = zoo.Encoder.from_pretrained(tiny_checkpoint("t5", "translator")[0])
        zoo.Classifier(encoder, labels=["no", "yes"])
    with pytest.raises(zoo.InputError, match="brings no decoder"):
        zoo.Translator.from_pretrained(tiny_checkpoint("bert", "masked-lm")[0])


@pytest.mark.slow
@pytest.mark.parametrize("family", ["t5", "marian"])
def test_two_replicas_fine_tune_as_one_does(family, tiny_checkpoint):
    def weights_after(strategy):
        with strategy.scope():
            folder = tiny_checkpoint(family, "translator")[0]
            encoder = zoo.Encoder.from_pretrained(folder, dropout=0.0, attention_dropout=0.0)
            model = zoo.Translator.around(encoder)
            model.compile(keras.optimizers.SGD(0.1))
        model.fit(PAIRS * 2, batch_size=2, shuffle=False, verbose=0)
        return np.concatenate([weight.numpy().ravel() for weight in model.weights])

    mirrored = tf.distribute.MirroredStrategy(
        ["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice()
    )
    assert_allclose(weights_after(mirrored), weights_after(tf.distribute.get_strategy()), atol=1e-4)
