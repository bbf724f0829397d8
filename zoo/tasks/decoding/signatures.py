"""Searching and sampling as functions from raw text, for the Keras model and its export alike."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import tensorflow as tf

from zoo.export.savedmodel import TEXTS, Signature, example_texts, traced
from zoo.search.beam import Hypotheses
from zoo.search.ensemble import together
from zoo.search.rules import IMPOSSIBLE
from zoo.search.sampling import Sampler
from zoo_io.exports.search_settings import MAX_BEAM

if TYPE_CHECKING:
    from zoo.tasks.decoding.generator import Generator

WHOLE, REAL = tf.TensorSpec([], tf.int32), tf.TensorSpec([])
SEARCHING = {"beam": WHOLE, "length_penalty": REAL, "max_length": WHOLE, "n_best": WHOLE}
SAMPLING = {"temperature": REAL, "top_k": WHOLE, "top_p": REAL, "seed": WHOLE}
NO_SAMPLING = 0.0, 0, 1.0, 0

Outputs = dict[str, tf.Tensor]


class Rules(NamedTuple):
    beam: Any
    length_penalty: Any
    max_length: Any
    n_best: Any
    temperature: Any
    top_k: Any
    top_p: Any
    seed: Any


class GeneratorSignatures:
    """Of one model, or of an ensemble's `members`, whose first speaks for all about text.

    Each public attribute is a `tf.function` that is traced once, on first use. They share one
    search, which keeps an export small and quick to write and load.
    """

    score: Any  # Each subclass has its own.

    def __init__(self, *members: "Generator", xla: bool = False) -> None:
        self._members, self._model, self._xla = members, members[0], xla
        self._best = self._shared(self._search, **SEARCHING, **SAMPLING)
        self._written = self._shared(self._write, **SEARCHING, **SAMPLING)

        self.tokenize = self._offered(self._tokenize)
        self.generate = self._offered(self._generate, **SEARCHING)
        self.sample = self._offered(self._sample, **SAMPLING)
        self.serving_default = self._offered(self._serving_default)
        self.attention = self._offered(self._attention)

    @functools.cached_property
    def has_attention(self) -> bool:
        alone = len(self._members) == 1
        return alone and bool(self.attention.get_concrete_function().structured_outputs)

    def for_export(self) -> dict[str, Signature]:
        text = self._example()
        search = {"beam": 2, "length_penalty": 0.6, "max_length": 8, "n_best": 2}
        sampling = {"temperature": 1.0, "top_k": 2, "top_p": 0.9, "seed": 1}
        signatures = {
            "serving_default": Signature(self.serving_default, text),
            "tokenize": Signature(self.tokenize, text),
            "generate": Signature(self.generate, text | search),
            "sample": Signature(self.sample, text | sampling),
        }
        if self.has_attention:
            signatures["attention"] = Signature(self.attention, text)
        return signatures

    # What a subclass may change, if its inputs are not one text.

    def _offered(self, function: Callable[..., Any], **more: tf.TensorSpec) -> Any:
        """Return `function` as a signature."""
        return traced(function, text=TEXTS, **more)

    def _shared(self, function: Callable[..., Any], **more: tf.TensorSpec) -> Any:
        """Return `function`, traced once for the signatures that call it."""
        return self._offered(function, **more)

    def _example(self) -> Outputs:
        return {"text": example_texts(self._model.tokenizer)}

    def _identities(self, text: tf.Tensor) -> tf.Tensor:
        """Return a string for each row, on which its samples depend."""
        return text

    # What a subclass defines.

    def _tokenize(self, text: tf.Tensor) -> Outputs:
        raise NotImplementedError

    def _attention(self, text: tf.Tensor) -> Outputs:
        raise NotImplementedError

    def _start(self, text: tf.Tensor, rules: Rules) -> list[tuple[Any, Any]]:
        """Return each member's `fixed` and state. Only `_run` needs this."""
        raise NotImplementedError

    def _find(self, text: tf.Tensor, rules: Rules, nothing: Hypotheses) -> Hypotheses:
        """Search the texts, in whatever groups suit, and write their results into `nothing`."""
        raise NotImplementedError

    # The search.

    def _run(self, text: tf.Tensor, rules: Rules) -> Hypotheses:
        return self._run_from(self._start(text, rules), text, rules)

    def _run_from(
        self,
        starts: list[tuple[Any, Any]],
        text: tf.Tensor,
        rules: Rules,
        limits: tf.Tensor | None = None,
    ) -> Hypotheses:
        """Search from each member's `fixed` and state. `limits` caps each row's length."""
        fixed, state = zip(*starts, strict=True)
        seeds = self._seeds(text, rules)
        found = self._sampler(rules).run((fixed, seeds), state, tf.size(seeds), limits)
        return found.best(rules.n_best)

    def _seeds(self, text: tf.Tensor, rules: Rules) -> tf.Tensor:
        return tf.strings.join([tf.strings.as_string(rules.seed), self._identities(text)], " ")

    def _sampler(self, rules: Rules) -> Sampler:
        model, tokenizer = self._model, self._model.target_tokenizer
        return Sampler(
            together([member.step for member in self._members]),
            rules.beam,
            model.first_id,
            tokenizer.end_id,
            rules.max_length,
            rules.length_penalty,
            lambda ids, fixed, limits: model.writable(ids, fixed[0], limits),
            model.OPEN_ENDED,
            model.output_rules,
            temperature=rules.temperature,
            top_k=rules.top_k,
            top_p=rules.top_p,
        )

    def _search(self, text: tf.Tensor, *scalars: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Ids [batch, n_best, length] and their scores."""
        rules = Rules(*scalars)
        counts = tf.stack([rules.beam, rules.n_best, rules.max_length])
        demands = {
            f"beam and n_best must be from 1 to {MAX_BEAM}, and max_length at least 1.": (
                tf.reduce_all(counts >= 1) & tf.reduce_all(counts[:2] <= MAX_BEAM)
            ),
            "temperature and top_k must be at least 0, and top_p above 0 and at most 1.": (
                (rules.temperature >= 0)
                & (rules.top_k >= 0)
                & (rules.top_p > 0)
                & (rules.top_p <= 1)
            ),
        }
        checks = [tf.debugging.Assert(met, [message]) for message, met in demands.items()]
        with tf.control_dependencies(checks):
            rules = Rules(*map(tf.identity, rules))
        longest = self._model.longest(rules.max_length)
        rules = rules._replace(beam=tf.maximum(rules.beam, rules.n_best), max_length=longest)
        shape = [tf.size(self._identities(text)), rules.n_best]
        no_ids = tf.fill([*shape, longest], self._model.target_tokenizer.end_id)
        ids, scores = self._find(text, rules, Hypotheses(no_ids, tf.zeros(shape)))
        return ids, scores

    def _write(self, text: tf.Tensor, *scalars: tf.Tensor) -> Outputs:
        ids, scores = self._best(text, *scalars)
        rows = tf.reshape(ids, [-1, tf.shape(ids)[2]])
        lines = self._model.lines(rows, tf.repeat(self._identities(text), tf.shape(ids)[1]))
        lines = tf.where(scores > IMPOSSIBLE, tf.reshape(lines, tf.shape(scores)), "")
        return {"text": lines, "score": scores}

    def _best_ids(self, text: tf.Tensor) -> tf.Tensor:
        """Return the padded ids that `serving_default` writes, with the end id."""
        tokenizer = self._model.target_tokenizer
        best = self._best(text, *self._model.default_search, 1, *NO_SAMPLING)[0][:, 0]
        lengths = tf.math.count_nonzero(best != tokenizer.end_id, axis=1) + 1
        return tf.RaggedTensor.from_tensor(best, lengths).to_tensor(tokenizer.pad_id)

    def _generate(self, text: tf.Tensor, *searching: tf.Tensor) -> Outputs:
        return self._written(text, *searching, *NO_SAMPLING)

    def _sample(self, text: tf.Tensor, *sampling: tf.Tensor) -> Outputs:
        found = self._written(text, 1, 0.0, self._model.default_search[2], 1, *sampling)
        return {name: tensor[:, 0] for name, tensor in found.items()}

    def _serving_default(self, text: tf.Tensor) -> Outputs:
        found = self._written(text, *self._model.default_search, 1, *NO_SAMPLING)
        return {name: tensor[:, 0] for name, tensor in found.items()}


def attention_outputs(kind: str, layers: Any, queries: tf.Tensor, keys: tf.Tensor) -> Outputs:
    """Return the `attention` signature's outputs for one kind. Padding is the empty string."""
    if not layers:
        return {}
    weights = tf.cast(tf.stack(layers, axis=1), tf.float32)
    weights = tf.where((queries != "")[:, None, None, :, None], weights, 0.0)
    return {f"{kind}_weights": weights, f"{kind}_queries": queries, f"{kind}_keys": keys}
