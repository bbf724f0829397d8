"""A translator as functions from raw text, for the Keras model and its export alike."""

import functools
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from zoo.export.savedmodel import IDS, TEXTS, Signature, example_texts, traced
from zoo.search.compiled import ROOMS, CompiledSearch
from zoo.xla import in_buckets, padded_to, rounded_up

if TYPE_CHECKING:
    from zoo.tasks.translator import Translator

MAX_BEAM = 256
BLANK = r"[\s\v\pZ\x{85}]*"

Outputs = dict[str, tf.Tensor]


class TranslatorSignatures:
    """Each public attribute is a `tf.function` that is traced once, on first use."""

    def __init__(self, model: "Translator") -> None:
        self._model = model
        count = tf.TensorSpec([], tf.int32)
        search = {"beam": count, "length_penalty": tf.TensorSpec([]), "max_length": count}
        # The signatures share these, which keeps an export small and quick to write and load.
        self._source = traced(lambda text: _columns(model.source_ids(text)), text=TEXTS)
        self._encode = traced(lambda source: model.encode(source), source=IDS)
        self._decode = tf.function(model.decode, autograph=False, reduce_retracing=True)
        self._best = traced(self._search, text=TEXTS, **search, n_best=count)

        self.tokenize = traced(self._tokenize, text=TEXTS)
        self.generate = traced(self._generate, text=TEXTS, **search, n_best=count)
        self.serving_default = traced(self._serving_default, text=TEXTS)
        self.score = traced(self._score, text=TEXTS, target=TEXTS)
        self.attention = traced(self._attention, text=TEXTS)

    @functools.cached_property
    def has_attention(self) -> bool:
        return bool(self.attention.get_concrete_function().structured_outputs)

    def for_export(self) -> dict[str, Signature]:
        text = {"text": example_texts(self._model.tokenizer)}
        search = {"beam": 2, "length_penalty": 0.6, "max_length": 8, "n_best": 2}
        signatures = {
            "serving_default": Signature(self.serving_default, text),
            "tokenize": Signature(self.tokenize, text),
            "generate": Signature(self.generate, text | search),
            "score": Signature(self.score, text | {"target": text["text"][::-1]}),
        }
        if self.has_attention:
            signatures["attention"] = Signature(self.attention, text)
        return signatures

    def _tokenize(self, text: tf.Tensor) -> Outputs:
        model, ids = self._model, self._source(text)
        return {
            "ids": ids,
            "length": tf.math.count_nonzero(ids != model.tokenizer.pad_id, 1, dtype=tf.int32),
            "cut": model.tokenizer.encode(text).row_lengths() > model.source_room,
        }

    def _generate(
        self, text: Any, beam: Any, length_penalty: Any, max_length: Any, n_best: Any
    ) -> Outputs:
        ids, scores = self._best(text, beam, length_penalty, max_length, n_best)
        lines = self._lines(tf.reshape(ids, [-1, tf.shape(ids)[2]]))
        return {"text": tf.reshape(lines, tf.shape(scores)), "score": scores}

    def _lines(self, ids: tf.Tensor) -> tf.Tensor:
        """With byte pieces a model can write anything, and a translation must stay one line."""
        lines = self._model.target_tokenizer.decode(ids)
        lines = tf.strings.unicode_transcode(lines, "UTF-8", "UTF-8")
        return tf.strings.strip(tf.strings.regex_replace(lines, r"[\n\r\x00]", " "))

    def _serving_default(self, text: tf.Tensor) -> Outputs:
        if self._model.xla:
            return self._compiled_default(text)
        found = self.generate(text, *self._default_search(), 1)
        return {name: tensor[:, 0] for name, tensor in found.items()}

    def _compiled_default(self, text: tf.Tensor) -> Outputs:
        model, source = self._model, self._source(text)
        search, pad_id = model.searcher(*self._default_search()), model.tokenizer.pad_id

        def start(source: tf.Tensor) -> tuple[Any, Any]:
            # The encoder's work grows with its padding, and the decoder's hardly does.
            encoded, time = model.encode(source), rounded_up(tf.shape(source)[1], ROOMS[1:])
            states, mask = (padded_to(one, time, 1) for one in (encoded.states, encoded.mask))
            memories = {"source": encoded._replace(states=states, mask=mask)}
            return model.decoder.start(memories, tf.shape(source)[0], search.beam)

        def best(source: tf.Tensor) -> list[tf.Tensor]:
            return [
                one[:, 0] for one in CompiledSearch(search, start, model.decoder.reserve)(source)
            ]

        lengths = tf.math.count_nonzero(source != pad_id, 1, dtype=tf.int32)
        nothing = [one[:, 0] for one in search.nothing(tf.size(text), model.max_length)]
        ids, scores = in_buckets(best, [source], [pad_id], lengths, nothing)
        blank = tf.strings.regex_full_match(text, BLANK)
        return {
            "text": tf.where(blank, "", self._lines(ids)),
            "score": tf.where(blank, 0.0, scores),
        }

    def _score(self, text: tf.Tensor, target: tf.Tensor) -> Outputs:
        model = self._model
        ids = _columns(model.target_ids(target))
        hidden = self._decode(self._encode(self._source(text)), ids).hidden
        log_probs = tf.gather(tf.nn.log_softmax(model.head.logits(hidden)), ids, batch_dims=2)
        real = ids != model.target_tokenizer.pad_id
        return {"score": tf.reduce_sum(tf.where(real, log_probs, 0.0), axis=1)}

    def _attention(self, text: tf.Tensor) -> Outputs:
        """Queries are the tokens being written; the decoder's keys are those it had read."""
        tokenizer = self._model.target_tokenizer
        best = self._best(text, *self._default_search(), 1)[0][:, 0]
        lengths = tf.math.count_nonzero(best != tokenizer.end_id, axis=1) + 1
        target = _columns(tf.RaggedTensor.from_tensor(best, lengths).to_tensor(tokenizer.pad_id))
        source = self._source(text)
        encoded = self._encode(source)
        decoded = self._decode(encoded, target)

        sources, written = self._model.tokenizer.pieces(source), tokenizer.pieces(target)
        start = tokenizer.vocabulary[tokenizer.start_id]
        read = tf.pad(written, [[0, 0], [1, 0]], constant_values=start)[:, :-1]
        kinds = {
            "encoder": (encoded.weights, sources, sources),
            "decoder": (decoded.weights, written, tf.where(written == "", "", read)),
            "cross": (decoded.cross_weights.get("source", ()), written, sources),
        }
        outputs = {}
        for kind, (layers, queries, keys) in kinds.items():
            if layers:
                weights = tf.cast(tf.stack(layers, axis=1), tf.float32)
                real = (queries != "")[:, None, None, :, None]
                outputs[f"{kind}_weights"] = tf.where(real, weights, 0.0)
                outputs[f"{kind}_queries"], outputs[f"{kind}_keys"] = queries, keys
        return outputs

    def _default_search(self) -> tuple[int, float, int]:
        options = self._model.options
        return options.beam, options.length_penalty, self._model.max_length

    def _search(
        self, text: Any, beam: Any, length_penalty: Any, max_length: Any, n_best: Any
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Ids [batch, n_best, length] and scores. A blank text gets no ids, and the score 0."""
        counts = tf.stack([beam, n_best, max_length])
        valid = tf.reduce_all(counts >= 1) & tf.reduce_all(counts[:2] <= MAX_BEAM)
        message = f"beam and n_best must be from 1 to {MAX_BEAM}, and max_length at least 1."
        with tf.control_dependencies([tf.debugging.Assert(valid, [message])]):
            beam, max_length = tf.maximum(beam, n_best), tf.identity(max_length)
        rows = tf.where(~tf.strings.regex_full_match(text, BLANK))
        encoded = self._encode(self._source(tf.gather_nd(text, rows)))
        found = self._model.search(encoded, beam, length_penalty, max_length)
        shape = [tf.shape(text)[0], n_best, tf.shape(found.ids)[2]]
        no_ids = tf.fill(shape, self._model.target_tokenizer.end_id)
        return (
            tf.tensor_scatter_nd_update(no_ids, rows, found.ids[:, :n_best]),
            tf.tensor_scatter_nd_update(tf.zeros(shape[:2]), rows, found.scores[:, :n_best]),
        )


def _columns(ids: tf.Tensor) -> tf.Tensor:
    """Give a batch of no sentences one column, since an RNN takes at least one step."""
    return tf.pad(ids, [[0, 0], [0, tf.maximum(1 - tf.shape(ids)[1], 0)]])
