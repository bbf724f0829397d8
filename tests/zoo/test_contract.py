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


# Every encoder, decoder, attention kind and cell gets all the checks. They take turns with one
# another, since the checks of one pair take over a minute.
CELLS = ["lstm", "gru", "elman"]
DECODINGS = [("rnn", {"attention": kind, "cell": CELLS[n % 3]}) for n, kind in enumerate(ATTENTION)]
DECODINGS += [(name, {}) for name in DECODERS if name != "rnn"]
REGISTERED = {}
for n in range(max(len(ENCODERS), len(DECODINGS))):
    encoder, (decoder, options) = [*ENCODERS][n % len(ENCODERS)], DECODINGS[n % len(DECODINGS)]
    REGISTERED["-".join([encoder, decoder, *options.values()])] = maker(encoder, decoder, **options)
post_learned = dict(layers=2, norm="post", positions="learned", attention_dropout=0.1)
VARIANTS = {
    "stacked": maker(
        "rnn", "rnn", {"layers": 2, "width": 12, "cell": "gru"}, layers=2, attention="dot"
    ),
    "one-way": maker("rnn", "rnn", {"bidirectional": False, "embedding_width": 8, "cell": "elman"}),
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


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_any_encoder_works_with_any_decoder(encoder, decoder):
    contract.steps_give_the_teacher_forced_logits(maker(encoder, decoder))


def test_stacked_layers_train():
    contract.it_overfits_one_batch(VARIANTS["stacked"])


def test_the_checks_catch_a_kind_that_reads_padding(monkeypatch):
    class Careless(zoo.layers.Attention):
        def call(self, query, memory, state):
            return query * 0 + memory.values[:, -1:], (), state

    monkeypatch.setitem(ATTENTION, "careless", Careless)
    with pytest.raises(AssertionError):
        zoo.testing.check_contract(maker("transformer", "rnn", attention="careless"))
