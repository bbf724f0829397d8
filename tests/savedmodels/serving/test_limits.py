"""No request takes the server from the others. The models here are plain functions."""

import asyncio
import contextlib
import json
import threading
import types

import numpy as np
import pytest
from aiohttp import test_utils
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from savedmodels.serving import limits, protocol, served
from savedmodels.serving.app import Server
from zoo_io.errors import InputError
from zoo_io.exports.signatures import LoadedSignature, TensorForm

TEXT = {"text": TensorForm("string", (None,))}


@pytest.fixture
def serving(monkeypatch, tmp_path):
    """Run `scenario(client)` against models, each of which is given as its signatures."""

    def run(scenario, **models):
        def load(path):
            own = models[path.name]
            return types.SimpleNamespace(
                signatures=own,
                offers=own.__contains__,
                description={"limits": {"max_length": 512}},
                **dict(sources={}, format="onnx", task="translate"),
            )

        async def main():
            application = Server([tmp_path / name for name in models]).application()
            server = test_utils.TestServer(application)
            async with test_utils.TestClient(server) as client, asyncio.timeout(60):
                await scenario(client)

        monkeypatch.setattr(served, "Exported", load)
        monkeypatch.setattr(served, "count_callers", lambda: 2)
        asyncio.run(main())

    return run


def echo(before=lambda text: None):
    def call(text):
        before(text)
        return {"text": text}

    return {"serving_default": LoadedSignature(call, TEXT, TEXT)}


def test_a_busy_model_holds_up_no_other_and_drops_the_rows_of_a_client_that_has_left(serving):
    started, released, seen = threading.Event(), threading.Event(), []

    def hang(text):
        seen.extend(text)
        started.set()
        released.wait(60)

    async def scenario(client):
        def ask(name, rows):
            return client.post(f"/v1/models/{name}:predict", json={"instances": rows})

        try:
            heavy = asyncio.ensure_future(ask("slow", ["left"] * 1024))
            await asyncio.to_thread(started.wait)
            assert await (await ask("quick", ["a"])).json() == {"predictions": ["a"]}
            heavy.cancel()
            for _ in range(5):  # The server hears of the closed connection before it answers these.
                assert (await client.get("/health")).status == 200
        finally:
            released.set()
        assert await (await ask("slow", ["b"])).json() == {"predictions": ["b"]}

    serving(scenario, slow=echo(hang), quick=echo())
    assert seen.count(b"left") <= 2 * 64


def test_an_answer_is_refused_by_its_tokens_before_it_is_computed(serving):
    asked = []

    def tokenize(text):
        lengths = np.array([len(one.split()) for one in text])
        return {"length": lengths, "cut": lengths > 512}

    def attention(text):
        asked.append(len(text))
        return {"weights": np.zeros([len(text), 1])}

    counted = {"length": TensorForm("int32", (None,)), "cut": TensorForm("bool", (None,))}
    weights = {"weights": TensorForm("float32", (None, 12, 12, None, None))}
    signatures = echo() | {
        "tokenize": LoadedSignature(tokenize, TEXT, counted),
        "attention": LoadedSignature(attention, TEXT, weights),
    }

    async def scenario(client):
        for words, status in ((50, 200), (60, 400)):
            body = {"signature_name": "attention", "instances": ["sentence " * words] * 64}
            response = await client.post("/v1/models/bert:predict", json=body)
            assert response.status == status
        assert "about 33,177,600 numbers" in (await response.json())["error"]

    serving(scenario, bert=signatures)
    assert asked == [64]


def test_large_things_share_their_room_and_small_ones_always_fit():
    room = limits.Room(3 * limits.SMALL, "answers")
    for _ in range(2):
        with contextlib.ExitStack() as held:
            held.enter_context(room.holding(3 * limits.SMALL))
            held.enter_context(room.holding(limits.SMALL))
            with pytest.raises(limits.BusyError):
                held.enter_context(room.holding(limits.SMALL + 1))


def test_a_language_models_search_is_bounded_by_what_it_keeps():
    gpt2 = {"layers": 12, "width": 768, "heads": 12}
    described = {"limits": {"max_length": 1024, "prompt": 768}, "architecture": {"decoder": gpt2}}
    assert limits.batch_size({"beam": 4, "n_best": 1, "max_length": 100}, described) == 9
    with pytest.raises(InputError, match="beam × max_length is 262,144"):
        limits.batch_size({"beam": 256, "n_best": 1, "max_length": 10**6}, described)


@given(
    arrays.arrays(
        np.float32, arrays.array_shapes(max_dims=4, max_side=3), elements=st.integers(0, 9)
    ),
    st.text(max_size=3),
    st.booleans(),
)
def test_an_answer_in_pieces_is_the_same_json(numbers, word, by_row):
    outputs = {"numbers": numbers, "text": np.array([word.encode()] * len(numbers), object)}
    columns = {"numbers": numbers.tolist(), "text": [word] * len(numbers)}
    rows = [{"numbers": row, "text": word} for row in columns["numbers"]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(protocol, "VALUES_AT_ONCE", 2)
        patch.setattr(protocol, "PIECE_BYTES", 8)
        pieces = list(protocol.write_response(outputs, by_row))
    assert "".join(pieces) == json.dumps({"predictions": rows} if by_row else {"outputs": columns})


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ("[[1, 2], [3, NaN]]", r"`history\[0\]\[1\]\[1\]` must be a valid float32, and is NaN"),
        ("[[1, 2], [1e300, 4]]", r"`history\[0\]\[1\]\[0\]` must be a valid float32"),
        ("[[1, null]]", "is null"),
        ("[1, 2]", r"`history\[0\]\[0\]` must be a list"),
        ("[[1, 2], [3]]", "must have equal lengths"),
        ("[[1, 2, 3]]", r"the shape \[any, any, 2\], and has \[1, 1, 3\]"),
    ],
)
def test_a_bad_number_is_refused_by_its_place(history, message):
    signature = LoadedSignature(None, {"history": TensorForm("float32", (None, None, 2))}, {})
    with pytest.raises(InputError, match=message):
        protocol.read_request(
            f'{{"instances": [{history}]}}'.encode(), {"serving_default": signature}
        )
