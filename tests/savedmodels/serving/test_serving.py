"""`zoo serve`, against the forms in TensorFlow Serving's api_rest.md."""

import asyncio
import base64
import concurrent.futures
import http.client
import json
import shutil
import subprocess
import sys
import types

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

import zoo
from savedmodels.serving import batching

PREDICT = "/v1/models/numbers:predict"
# The libraries of tensorflow-text's `ops_lib`, which TensorFlow Serving links, that exports need.
LINKED = (
    "fast_wordpiece_tokenizer",
    "normalize_ops",
    "regex_split_ops",
    "sentencepiece_tokenizer",
    "wordpiece_tokenizer",
)
UNKNOWN_OPS = """
import importlib.util, pathlib, sys, tensorflow as tf
from tensorflow.python.framework import op_def_registry
folder = pathlib.Path(importlib.util.find_spec("tensorflow_text").origin).parent / "python/ops"
for name in sys.argv[1:]:
    tf.load_op_library(str(folder / f"_{name}.so"))
print(*(op for op in sys.stdin.read().split() if op_def_registry.get(op) is None))
"""


def check_protocol(ask):
    assert ask("/v1/models/numbers")[1]["model_version_status"] == [
        {"version": n, "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        for n in ("2", "10")
    ]
    metadata = ask("/v1/models/numbers/metadata")[1]
    signature = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert (metadata["model_spec"]["version"], signature["inputs"]["text"]["dtype"]) == (
        "10",
        "DT_STRING",
    )
    any_length = {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False}
    assert signature["inputs"]["text"]["tensor_shape"] == any_length

    encoded = {"b64": base64.b64encode(b"two one two").decode()}
    rows = ask(PREDICT, {"instances": ["one two five", {"text": encoded}]})[1]["predictions"]
    assert [row["text"] for row in rows] == ["eins zwei fünf", "zwei eins zwei"]
    search = {
        "text": ["one two five"],
        "beam": 2,
        "length_penalty": 1,
        "max_length": 20,
        "n_best": 2,
    }
    found = ask(
        "/v1/models/numbers/versions/2:predict", {"signature_name": "generate", "inputs": search}
    )
    assert found[1]["outputs"]["text"][0][0] == "eins zwei fünf"
    pair = {"signature_name": "score", "instances": [{"text": "one", "target": "eins"}]}
    assert ask(PREDICT, pair)[1]["predictions"][0] < 0  # A single output has no name.

    for path, body, status, words in [
        ("/v1/models/half:predict", {}, 404, "Servable not found for request: Latest(half)"),
        ("/v1/models/numbers/versions/3", None, 404, "Specific(numbers, 3)"),
        (PREDICT, b"[" * 100_000, 400, "not JSON"),
        (PREDICT, {"instances": ["a"], "inputs": ["a"]}, 400, "either"),
        (PREDICT, {"instances": [["a"]]}, 400, '`text[0]` must be a valid string, and is ["a"]'),
        (PREDICT, {"instances": ["a"] * 1025}, 400, "limit of 1,024"),
        (PREDICT, {"signature_name": "generate", "instances": [search]}, 400, 'Send "inputs"'),
        (PREDICT, {"signature_name": "generate", "inputs": search | {"beam": 0}}, 400, "beam and"),
        (PREDICT, ..., 413, "size"),
    ]:
        found = ask(path, body)
        assert (found[0], list(found[1])) == (status, ["error"]) and words in found[1]["error"]


def check_limits(ask):
    assert ask("/health")[:2] == (200, {"status": "ok"})
    listed = {"name": "numbers", "versions": ["2", "10"], "task": "translate"}
    assert ask("/v1/models")[1] == {"models": [listed]}
    inputs = {"text": [{"b64": "b25lIHR3byBmaXZlIHR3bw"}, "one " * 99, "two"], "user": 7}
    _, found, headers = ask(PREDICT, {"inputs": inputs})
    assert (list(found["outputs"]), headers["Zoo-Cut-Rows"]) == (["score", "text"], "1")
    assert found["outputs"]["text"][0] == "eins zwei fünf zwei"
    assert "Zoo-Cut-Rows" not in ask(PREDICT, {"instances": ["two"]})[2]

    # The largest requests of ordinary sentences.
    texts = ["one two five two"] * 64
    wide = {"text": texts, "beam": 256, "length_penalty": 1, "max_length": 6, "n_best": 256}
    lists = ask(PREDICT, {"signature_name": "generate", "inputs": wide})[1]["outputs"]["text"]
    assert np.shape(lists) == (64, 256) and {own[0] for own in lists} == {"eins zwei fünf zwei"}
    maps = ask(PREDICT, {"signature_name": "attention", "instances": ["one two " * 19] * 64})
    assert np.shape([row["encoder_weights"] for row in maps[1]["predictions"]]) == (
        64,
        1,
        2,
        39,
        39,
    )

    for body, words in [
        ({"instances": ["a " * 2**20]}, "2,097,152 bytes is over the limit of 262,144"),
        ({"instances": [7] * 10**6}, "1,000,000 rows"),
        ({"signature_name": "tokenize", "instances": ["a" * 2**15] * 64}, "bytes of text"),
        ({"signature_name": "generate", "inputs": wide | {"text": ["a" * 2000]}}, "beam of 256"),
    ]:
        status, found, _ = ask(PREDICT, body)
        assert status == 400 and words in found["error"]


@pytest.mark.slow
def test_a_server_speaks_the_protocol_and_keeps_requests_apart(exported, trained, pairs, tmp_path):
    for version in ("2", "10"):
        shutil.copytree(exported, tmp_path / "numbers" / version)
    command = [sys.executable, "-m", "zoo_cli", "serve", tmp_path / "numbers", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")

            def ask(path, body=None):
                connection = http.client.HTTPConnection(url.removeprefix("http://"))
                headers = {"Content-Length": "999999999"} if body is ... else {}
                data = json.dumps(body) if isinstance(body, dict) else b"" if headers else body
                connection.request("GET" if body is None else "POST", path, data, headers)
                response = connection.getresponse()
                return response.status, json.load(response), response.headers

            check_protocol(ask)
            texts = [source for source, _ in pairs[::8]]
            bodies = [{"instances": [one]} for text in texts for one in (text, 7)]
            with concurrent.futures.ThreadPoolExecutor(16) as clients:
                answers = list(clients.map(lambda body: ask(PREDICT, body), bodies))
            assert [
                one["predictions"][0]["text"] for _, one, _ in answers[::2]
            ] == trained.translate(texts)
            assert {status for status, *_ in answers[1::2]} == {400}

            check_limits(ask)
        finally:
            server.terminate()
    assert server.returncode == 0


def test_clients_that_come_back_one_by_one_share_a_batch_again(monkeypatch):
    """The clock moves only while a batch runs, so no wait ends for lack of time."""
    sizes = []

    def call(batcher, inputs):
        sizes.append(len(inputs["x"]))
        return inputs

    async def client(batcher, number):
        for _ in range(3):
            assert (await batcher.answer({"x": np.array([number])}))["x"] == [number]
            await asyncio.sleep(0.003 * number)

    async def clients(pool):
        batcher = batching.Batcher(types.SimpleNamespace(inputs={}, outputs={}), pool, callers=1)
        await asyncio.gather(*(client(batcher, number) for number in range(4)))

    monkeypatch.setattr(batching.Batcher, "_call", call)
    monkeypatch.setattr(batching, "monotonic", lambda: len(sizes))
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        asyncio.run(clients(pool))
    assert sizes == [4, 4, 4]


@pytest.mark.slow
def test_an_export_has_only_ops_that_tensorflow_serving_links(exported):
    """It has no Python and by default no XLA. Other tokenizers add only their own ops."""
    saved = saved_model_pb2.SavedModel.FromString((exported / "saved_model.pb").read_bytes())
    graphs = [saved.meta_graphs[0].graph_def]
    for tokenizer in (
        zoo.text.learn_wordpiece(["a b"], 9),
        zoo.text.learn_records(["a\t1"], ["x", "y"]),
        zoo.text.bert.BertTokenizer(["[UNK]", "a"], "[UNK]", True, True, True),
    ):
        both = tf.function(lambda text, one=tokenizer: one.decode(one.encode(text).to_tensor()))
        graphs.append(
            both.get_concrete_function(tf.TensorSpec([None], tf.string)).graph.as_graph_def()
        )
    functions = [one for graph in graphs for one in graph.library.function]
    ops = {node.op for one in functions for node in one.node_def} | {
        n.op for g in graphs for n in g.node
    }
    assert not [op for op in ops if "PyFunc" in op or op.startswith(("Xla", "Cudnn"))]
    assert not any(
        "_XlaMustCompile" in one.attr and one.attr["_XlaMustCompile"].b for one in functions
    )
    command, unlinked = [sys.executable, "-c", UNKNOWN_OPS, *LINKED], "MaxSpanningTree"
    done = subprocess.run(command, input=" ".join([*ops, unlinked]), capture_output=True, text=True)
    assert done.stdout.split() == [unlinked]
