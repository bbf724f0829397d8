"""`zoo export` says what a lower precision measures on this machine."""

import logging

import pytest

import zoo
from savedmodels.runtime.measuring import Cost
from zoo_cli import export_timing

PLAIN = Cost(start_seconds=5, first_pass_seconds=1, per_second=100, latency_ms=20, memory_mb=900)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"per_second": 25}, "Here float32 is 4.0× as fast on batches."),
        ({"latency_ms": 10}, "Here float32 is as fast on batches, but int8 is 2.0× as fast on one"),
        (
            {"per_second": 200, "first_pass_seconds": 31},
            "2.0× as fast as float32 on batches, after 30 s",
        ),
    ],
)
def test_the_faster_one_is_named(changes, words):
    assert words in export_timing.verdict("int8", PLAIN._replace(**changes), PLAIN)


@pytest.mark.slow
def test_an_export_is_timed_beside_float32(pairs, tmp_path, caplog):
    encoder = zoo.TransformerEncoder(layers=1, width=8, heads=2, feed_forward=8)
    model = zoo.Classifier(encoder, zoo.text.learn_words(pairs), "ab", pairs=True)
    model.export(tmp_path, "onnx", precision="int8")
    with caplog.at_level(logging.INFO, "zoo_cli"):
        export_timing.compare_with_float32(model, tmp_path)
    assert [line.split()[0] for line in caplog.messages[-3:]] == ["int8:", "float32:", "Here"]
