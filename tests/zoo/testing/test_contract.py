"""The contract, for everything that is registered."""

import itertools

import keras
import pytest
import tensorflow as tf

import zoo
import zoo.testing
from zoo.registry import ATTENTION, DECODERS, ENCODERS
from zoo.testing import contract

SMALL = dict(width=16, embedding_width=16, layers=1, heads=2, feed_forward=32)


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
        self.kinds = [ATTENTION[kind](width) for kind in UNPAIRED.values()]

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
        heads = [one if one.shape.rank == 4 else one[:, :, None] for one in weights]
        return tf.reduce_mean(contexts, 0), tf.concat(heads, 2), states


def maker(encoder, decoder, encoder_options=None, **decoder_options):
    return lambda: (
        small(ENCODERS, encoder, **encoder_options or {}) if encoder != "sum" else RunningSum(),
        small(DECODERS, decoder, **decoder_options),
    )


# Every encoder, decoder, attention kind and cell gets all the checks. Each is in just one pair,
# since the checks of a pair take most of a minute. Kinds for which no encoder is left share the
# two slowest.
CELLS = ["lstm", "gru", "elman"]
DECODINGS = [("rnn", {"attention": kind, "cell": CELLS[n % 3]}) for n, kind in enumerate(ATTENTION)]
DECODINGS = [(name, {}) for name in DECODERS if name != "rnn"] + DECODINGS
assert len(DECODINGS) >= len(ENCODERS)
REGISTERED = {}
for encoder, (decoder, options) in itertools.zip_longest(ENCODERS, DECODINGS, fillvalue="sum"):
    REGISTERED["-".join([encoder, decoder, *options.values()])] = maker(encoder, decoder, **options)
UNPAIRED = {
    name: options["attention"]
    for name, (_, options) in list(zip(REGISTERED, DECODINGS, strict=True))[len(ENCODERS) :]
}
SLOWEST = contract.the_savedmodel_stands_alone, contract.two_replicas_give_the_weights_of_one
post_learned = dict(layers=2, norm="post", positions="learned", attention_dropout=0.1)
VARIANTS = {
    "stacked": maker(
        "rnn", "rnn", {"layers": 2, "width": 12, "cell": "gru"}, layers=2, attention="dot"
    ),
    "one-way": maker("rnn", "rnn", {"bidirectional": False, "embedding_width": 8, "cell": "elman"}),
    "narrow": maker("sum", "rnn", attention="local-predictive", attention_options={"radius": 1}),
    "post-norm-learned": maker("transformer", "transformer", post_learned, **post_learned),
}
QUICK = [*zoo.testing.CHECKS[:5], contract.round_trips_keep_its_outputs]
OF_THE_ENCODER = contract.the_encoder_works_in_a_functional_model
CASES = [
    (name, check)
    for name, check in itertools.product(REGISTERED, zoo.testing.CHECKS)
    if check is not OF_THE_ENCODER and not (name in UNPAIRED and check in SLOWEST)
]


@pytest.mark.parametrize(("name", "check"), CASES)
def test_registered(name, check):
    check(REGISTERED[name])


@pytest.mark.parametrize("check", SLOWEST)
def test_unpaired_kinds(check, monkeypatch):
    monkeypatch.setitem(ATTENTION, "side-by-side", SideBySide)
    check(maker("sum", "rnn", attention="side-by-side", cell="elman"))


@pytest.mark.parametrize("encoder", ENCODERS)
def test_the_encoder_works_in_a_functional_model(encoder):
    OF_THE_ENCODER(maker(encoder, "rnn"))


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
