"""`export.also` with other formats, and the commands that take their folders."""

import json
import subprocess
import sys
import urllib.request

import pytest

import training
import zoo

WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None  # Importing either now fails.
from zoo_cli.main import main
main()
"""
TINY = dict(architecture="transformer", layers=1, width=16, heads=2, feed_forward=16)


def recipe(folder, model, also):
    rows = [f"{word} parcel {n},{word}" for n in range(60) for word in ("late", "lost")]
    (folder / "table.csv").write_text("\n".join(["text,label", *rows]))
    return {
        "task": "classify",
        "data": {"train": str(folder / "table.csv")},
        "budget": {"steps": 40},
        "training": {"validations": 1},
        "tokenizer": {"size": 300},
        "models": {"own": model},
        "export": {"also": also},
    }


def zoo_alone(*arguments):
    return [sys.executable, "-c", WITHOUT_TENSORFLOW, *map(str, arguments)]


@pytest.mark.slow
def test_another_format_is_compared_and_used_without_tensorflow(tmp_path):
    folder = tmp_path
    results = training.compare(recipe(folder, TINY, ["onnx"]), out=folder / "out")
    rows, export = {row.model: row for row in results.rows}, folder / "out/savedmodels/own-onnx"
    assert rows["own-onnx"].scores == rows["own"].scores
    assert rows["own-onnx"].memory_mb and rows["own"].memory_mb and rows["tf-idf"].latency_ms
    assert "ONNX, float32" in (folder / "out/report.html").read_text()

    lines = b"late parcel 3\n\nlost parcel 4\n"
    assert (
        subprocess.check_output(zoo_alone("predict", export, "-"), input=lines) == b"late\n\nlost\n"
    )
    flags = "--test", folder / "table.csv", "--out", folder / "again"
    assert b"own-onnx" in subprocess.check_output(zoo_alone("evaluate", export, *flags))

    with subprocess.Popen(
        zoo_alone("serve", export, "--port", 0), stdout=subprocess.PIPE
    ) as server:
        try:
            url = server.stdout.readline().split()[-1].decode() + "/v1/models/own-onnx"
            with urllib.request.urlopen(
                f"{url}:predict", b'{"instances": ["lost parcel"]}'
            ) as answer:
                assert json.load(answer)["predictions"][0]["label"] == "lost"
            with urllib.request.urlopen(f"{url}/metadata") as answer:
                assert b'"dtype": "DT_STRING"' in answer.read()
        finally:
            server.terminate()


@pytest.mark.slow
def test_a_model_that_a_format_cannot_hold_is_refused_before_training(tmp_path):
    refused = recipe(tmp_path, {"architecture": "hierarchical", "width": 4}, ["litert-int8"])
    with pytest.raises(zoo.InputError, match=r"models.own: export.also: LiteRT cannot hold"):
        training.compare(refused, out=tmp_path / "out")
    assert not list(tmp_path.glob("out/runs/own"))
