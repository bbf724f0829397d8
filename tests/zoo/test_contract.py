"""The contract, for everything that is registered."""

import pytest

import zoo
import zoo.testing
from zoo.registry import ATTENTION, DECODERS, ENCODERS
from zoo.testing import contract

SMALL = dict(width=16, embedding_width=16, layers=1, heads=2, feed_forward=32)


def small(registry, name, **options):
    layer = registry[name]
    return layer(**{key: SMALL[key] for key in SMALL.keys() & layer.Options.names()} | options)


def maker(encoder, decoder, encoder_options=None, **decoder_options):
    return lambda: (
        small(ENCODERS, encoder, **encoder_options or {}),
        small(DECODERS, decoder, **decoder_options),
    )


# Each attention kind takes its turn with a cell, so that the cells are covered at no extra cost.
CELLS = ["lstm", "gru", "elman"]
REGISTERED = {
    **{f"{e}-{d}": maker(e, d) for e in ENCODERS for d in DECODERS},
    **{
        f"{kind}-{CELLS[n % 3]}": maker(
            "rnn", "rnn", {"cell": CELLS[n % 3]}, attention=kind, cell=CELLS[n % 3]
        )
        for n, kind in enumerate(ATTENTION)
        if kind != zoo.RNNDecoder.Options().attention
    },
}
post_learned = dict(layers=2, norm="post", positions="learned", attention_dropout=0.1)
VARIANTS = {
    "stacked": maker("rnn", "rnn", {"layers": 2, "width": 12}, layers=2, attention="dot"),
    "one-way": maker("rnn", "rnn", {"bidirectional": False, "embedding_width": 8}),
    "post-norm-learned": maker("transformer", "transformer", post_learned, **post_learned),
}
QUICK = [*zoo.testing.CHECKS[:5], contract.round_trips_keep_its_outputs]


@pytest.mark.parametrize("check", zoo.testing.CHECKS)
@pytest.mark.parametrize("name", REGISTERED)
def test_registered(name, check):
    check(REGISTERED[name])


@pytest.mark.parametrize("check", QUICK)
@pytest.mark.parametrize("name", VARIANTS)
def test_variants(name, check):
    check(VARIANTS[name])


def test_stacked_layers_train():
    contract.it_overfits_one_batch(VARIANTS["stacked"])


def test_the_checks_catch_a_kind_that_reads_padding(monkeypatch):
    class Careless(zoo.layers.Attention):
        def call(self, query, memory, state):
            return query * 0 + memory.values[:, -1:], (), state

    monkeypatch.setitem(ATTENTION, "careless", Careless)
    with pytest.raises(AssertionError):
        zoo.testing.check_contract(maker("transformer", "rnn", attention="careless"))
