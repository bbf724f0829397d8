"""A translator as functions from raw text, for the Keras model and its export alike."""

from typing import Any

import tensorflow as tf

from zoo.export.savedmodel import TEXTS, Signature, traced
from zoo.search.beam import Hypotheses, put_rows
from zoo.search.compiled import ROOMS, CompiledSearch
from zoo.search.ensemble import mean_probability
from zoo.tasks import alignment
from zoo.tasks.generator_signatures import (
    GeneratorSignatures,
    Outputs,
    Rules,
    attention_outputs,
)
from zoo.xla import in_buckets, padded_to, rounded_up

BLANK = r"[\s\v\pZ\x{85}]*"


class TranslatorSignatures(GeneratorSignatures):
    def __init__(self, *members: Any) -> None:
        super().__init__(*members)
        self._feed = traced(self._model.feed, text=TEXTS)
        self._reads, self._decodes = (
            [tf.function(one, autograph=False, reduce_retracing=True) for one in methods]
            for methods in zip(*((member.read, member.decode) for member in members), strict=True)
        )
        self.score = traced(self._score, text=TEXTS, target=TEXTS)
        self.align = traced(self._align, text=TEXTS, target=TEXTS)

    @property
    def aligns(self) -> bool:
        if not (self._model.aligns and self.has_attention):
            return False
        return "cross_weights" in self.attention.get_concrete_function().structured_outputs

    def for_export(self) -> dict[str, Signature]:
        signatures = super().for_export()
        text = signatures["tokenize"].example["text"]
        pairs = {"text": text, "target": text[::-1]}
        signatures["score"] = Signature(self.score, pairs)
        return signatures | ({"align": Signature(self.align, pairs)} if self.aligns else {})

    def _tokenize(self, text: tf.Tensor) -> Outputs:
        fed = self._feed(text)
        length = tf.math.count_nonzero(
            fed["source"] != self._model.tokenizer.pad_id, 1, dtype=tf.int32
        )
        return {"ids": fed["source"], "length": length, "cut": fed["cut"]}

    def _inputs(self, text: tf.Tensor) -> Outputs:
        return {name: one for name, one in self._feed(text).items() if name != "cut"}

    def _start(self, text: tf.Tensor, rules: Rules) -> list[tuple[Any, Any]]:
        fed, readers = self._inputs(text), zip(self._members, self._reads, strict=True)
        return [member.start(read(fed), rules.beam) for member, read in readers]

    def _find(self, text: tf.Tensor, rules: Rules, nothing: Hypotheses) -> Hypotheses:
        """A blank text gets no ids, and the score 0."""
        rows = tf.where(~tf.strings.regex_full_match(text, BLANK))[:, 0]
        return put_rows(nothing, rows, self._run(tf.gather(text, rows), rules))

    def _serving_default(self, text: tf.Tensor) -> Outputs:
        return self._compiled_default(text) if self._model.xla else super()._serving_default(text)

    def _compiled_default(self, text: tf.Tensor) -> Outputs:
        model, source = self._model, self._feed(text)["source"]
        search, pad_id = model.searcher(*model.default_search), model.tokenizer.pad_id

        def start(source: tf.Tensor) -> tuple[Any, Any]:
            # The encoder's work grows with its padding, and the decoder's hardly does.
            encoded, time = model.encode(source), rounded_up(tf.shape(source)[1], ROOMS[1:])
            states, mask = (padded_to(one, time, 1) for one in (encoded.states, encoded.mask))
            return model.start(encoded._replace(states=states, mask=mask), search.beam)

        def best(source: tf.Tensor) -> list[tf.Tensor]:
            return [
                one[:, 0] for one in CompiledSearch(search, start, model.decoder.reserve)(source)
            ]

        lengths = tf.math.count_nonzero(source != pad_id, 1, dtype=tf.int32)
        nothing = [one[:, 0] for one in search.nothing(tf.size(text), model.max_length)]
        ids, scores = in_buckets(best, [source], [pad_id], lengths, nothing)
        blank = tf.strings.regex_full_match(text, BLANK)
        return {
            "text": tf.where(blank, "", model.lines(ids, text)),
            "score": tf.where(blank, 0.0, scores),
        }

    def _score(self, text: tf.Tensor, target: tf.Tensor) -> Outputs:
        fed, ids = self._inputs(text), with_a_column(self._model.target_ids(target))
        each = []
        for member, read, decode in zip(self._members, self._reads, self._decodes, strict=True):
            logits = member.head.logits(decode(read(fed), ids).hidden)
            each.append(tf.gather(tf.nn.log_softmax(logits), ids, batch_dims=2))
        real = ids != self._model.target_tokenizer.pad_id
        return {"score": tf.reduce_sum(tf.where(real, mean_probability(each), 0.0), axis=1)}

    def _align(self, text: tf.Tensor, target: tf.Tensor) -> Outputs:
        model = self._model
        (source, source_words), (ids, target_words) = model.fed_by_word(text, target)
        decoded = self._decodes[0](self._reads[0]({"source": source}), ids)
        weights = alignment.aligning_weights(decoded, model.options.alignment_weight > 0)
        sides = (text, source_words), (target, target_words)
        cut = [
            tf.strings.split(one).row_lengths() > tf.cast(tf.reduce_max(words, 1) + 1, tf.int64)
            for one, words in sides
        ]
        return {
            "links": alignment.links(weights, source_words, target_words),
            "cut": cut[0] | cut[1],
        }

    def _attention(self, text: tf.Tensor) -> Outputs:
        """Queries are the tokens being written; the decoder's keys are those it had read."""
        model, tokenizer = self._model, self._model.target_tokenizer
        target, fed = with_a_column(self._best_ids(text)), self._inputs(text)
        encoded = self._reads[0](fed)
        decoded = self._decodes[0](encoded, target)

        sources, written = model.tokenizer.pieces(fed["source"]), tokenizer.pieces(target)
        start = tokenizer.vocabulary[tokenizer.start_id]
        read = tf.pad(written, [[0, 0], [1, 0]], constant_values=start)[:, :-1]
        cross, remembered = decoded.cross_weights.get("source", ()), model.remembered(text, fed)
        return {
            **attention_outputs("encoder", encoded.weights, sources, sources),
            **attention_outputs(
                "decoder", decoded.weights, written, tf.where(written == "", "", read)
            ),
            **attention_outputs("cross", cross, written, remembered),
        }


def with_a_column(ids: tf.Tensor) -> tf.Tensor:
    """Give a batch of no sentences one column, since an RNN takes at least one step."""
    return tf.pad(ids, [[0, 0], [0, tf.maximum(1 - tf.shape(ids)[1], 0)]])
