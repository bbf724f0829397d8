"""The contract, for everything that is registered.

A new encoder, decoder or attention kind adds at most one pair to check, however many others exist.
"""

import itertools

import keras
import pytest
import tensorflow as tf

import zoo
import zoo.testing
from zoo.registry import ATTENTION, DECODERS, ENCODERS
from zoo.testing import contract

SMALL = dict(width=16, embedding_width=16, layers=1, heads=2, feed_forward=32)

QUICK_CHECKS = [contract.steps_give_the_teacher_forced_logits, contract.no_position_sees_its_future]
# Each attention kind meets these alone: beside others, one that did not learn would go unnoticed.
CHECKS_OF_ONE_KIND = [
    *QUICK_CHECKS,
    contract.padding_and_neighbours_change_nothing,
    contract.it_overfits_one_batch,
    contract.round_trips_keep_its_outputs,
]
# These spend their time on the rest of the model, so several kinds meet them in one.
SHARED_CHECKS = [
    check
    for check in zoo.testing.CHECKS
    if check not in [*CHECKS_OF_ONE_KIND, contract.the_encoder_works_in_a_functional_model]
]
CHECKS_OF_VARIANTS = [
    *QUICK_CHECKS,
    contract.padding_and_neighbours_change_nothing,
    contract.a_wide_beam_is_exhaustive,
    contract.round_trips_keep_its_outputs,
]


def small(registry, name, **options):
    layer = registry[name]
    sizes = {key: SMALL[key] for key in SMALL.keys() & layer.Options.names()}
    return layer(**sizes | ({"layers": 2} if name == "elmo" else {}) | options)


@keras.saving.register_keras_serializable("tests")
class RunningSum(zoo.Encoder):
    """The quickest to trace that still tells the order of its tokens."""

    embedding_width = 16

    def encode(self, vectors, mask, training=False):
        sums = tf.cumsum(vectors * tf.cast(mask, vectors.dtype)[:, :, None], 1, reverse=True)
        return zoo.Encoded(vectors + sums / 2, mask, sums[:, 0] / 2)


@keras.saving.register_keras_serializable("tests")
class SideBySide(zoo.layers.Attention):
    """Several kinds in one model, which fails a check if any of them does."""

    def __init__(self, width, **options):
        super().__init__(width, **options)
        self.kinds = [ATTENTION[kind](width) for kind in SPARE_KINDS]

    def prepare(self, values):
        return tuple(kind.prepare(values) for kind in self.kinds)

    def initial_state(self, memory, beam):
        return tuple(kind.initial_state(memory, beam) for kind in self.kinds)

    def call(self, query, memory, state, training=False):
        found = [
            kind(query, memory._replace(keys=keys), own, training=training)
            for kind, keys, own in zip(self.kinds, memory.keys, state, strict=True)
        ]
        contexts, weights, states = zip(*found, strict=True)
        weights = filter(tf.is_tensor, weights)
        heads = [head if head.shape.rank == 4 else head[:, :, None] for head in weights]
        return tf.reduce_mean(contexts, 0), tf.concat(heads, 2), states


def maker(encoder, decoder, encoder_options=None, **decoder_options):
    return lambda: (
        small(ENCODERS, encoder, **encoder_options or {}) if encoder != "sum" else RunningSum(),
        small(DECODERS, decoder, **decoder_options),
    )


def cases(names, checks, quick=QUICK_CHECKS):
    """Return each name with each check, marked slow unless the check is among the `quick`."""
    return [
        pytest.param(name, check, marks=() if check in quick else pytest.mark.slow)
        for name, check in itertools.product(names, checks)
    ]


# Every decoder, and the RNN's with every attention kind. The cells take turns.
DECODINGS = [(name, {}) for name in DECODERS if name != "rnn"] + [
    ("rnn", {"attention": kind, "cell": cell})
    for kind, cell in zip(ATTENTION, itertools.cycle(["lstm", "gru", "elman"]))
]
# Each encoder takes one of those as its partner, and each other decoder takes the stand-in.
PARTNERS = itertools.chain(ENCODERS, ["sum"] * (len(DECODERS) - len(ENCODERS)))
PAIRS = {
    "-".join([encoder, decoder, *options.values()]): maker(encoder, decoder, **options)
    for encoder, (decoder, options) in zip(PARTNERS, itertools.cycle(DECODINGS))
}
# The attention kinds for which no encoder is left.
SPARE_KINDS = {options["attention"]: options for _, options in DECODINGS[len(PAIRS) :]}

POST_NORM = dict(layers=2, norm="post", positions="learned", attention_dropout=0.1)
MODERN = dict(
    layers=2, positions="rotary", sliding_window=2, global_every=2, gated=True, head_width=6
)
VARIANTS = {
    "stacked": maker(
        "rnn", "rnn", {"layers": 2, "width": 12, "cell": "gru"}, layers=2, attention="dot"
    ),
    "one-way": maker("rnn", "rnn", {"bidirectional": False, "embedding_width": 8, "cell": "elman"}),
    "narrow": maker("sum", "rnn", attention="local-predictive", attention_options={"radius": 1}),
    "post-norm-learned": maker("transformer", "transformer", POST_NORM, **POST_NORM),
    "rotary-windowed": maker("transformer", "transformer", MODERN, **MODERN),
}


@pytest.mark.parametrize(("name", "check"), cases(PAIRS, zoo.testing.CHECKS))
def test_a_pair_keeps_the_contract(name, check):
    check(PAIRS[name])


@pytest.mark.parametrize(("kind", "check"), cases(SPARE_KINDS, CHECKS_OF_ONE_KIND))
def test_a_spare_attention_kind_keeps_the_contract(kind, check):
    check(maker("sum", "rnn", **SPARE_KINDS[kind]))


@pytest.mark.slow
@pytest.mark.parametrize("check", SHARED_CHECKS)
def test_the_spare_attention_kinds_keep_the_rest_of_it_together(check, monkeypatch):
    monkeypatch.setitem(ATTENTION, "side-by-side", SideBySide)
    check(maker("sum", "rnn", attention="side-by-side", cell="elman"))


@pytest.mark.parametrize(("name", "check"), cases(VARIANTS, CHECKS_OF_VARIANTS))
def test_other_options_keep_the_contract(name, check):
    check(VARIANTS[name])


@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_encoder_feeds_a_decoder_of_another_width(encoder):
    """The RNN's decoder reads both the encoder's states and its summary."""
    contract.steps_give_the_teacher_forced_logits(maker(encoder, "rnn", width=12))


@pytest.mark.parametrize("decoder", DECODERS)
def test_every_decoder_reads_an_encoder_of_another_width(decoder):
    contract.steps_give_the_teacher_forced_logits(maker("rnn", decoder, {"width": 12}))


@pytest.mark.slow
def test_stacked_layers_train():
    contract.it_overfits_one_batch(VARIANTS["stacked"])


@pytest.mark.slow
def test_hard_attention_trains_by_sampling():
    options = {"estimator": "sampling"}
    contract.it_overfits_one_batch(maker("sum", "rnn", attention="hard", attention_options=options))


def test_the_checks_catch_a_kind_that_reads_padding(monkeypatch):
    class Careless(zoo.layers.Attention):
        def call(self, query, memory, state):
            return query * 0 + memory.values[:, -1:], (), state

    monkeypatch.setitem(ATTENTION, "careless", Careless)
    with pytest.raises(AssertionError):
        zoo.testing.check_contract(maker("transformer", "rnn", attention="careless"))
