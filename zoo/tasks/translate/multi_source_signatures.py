"""A translator with several sources, as functions from inputs that are named after them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from zoo.export.savedmodel import TEXTS, Signature, traced
from zoo.layers.across_sources import ACROSS
from zoo.search.beam import Hypotheses, put_rows
from zoo.tasks.decoding.signatures import GeneratorSignatures, Outputs, Rules, attention_outputs
from zoo.tasks.translate.signatures import with_a_column

if TYPE_CHECKING:
    from zoo.tasks.translate.multi_source import MultiSourceTranslator


class MultiSourceSignatures(GeneratorSignatures):
    """What the base class calls `text` is here a dict of inputs."""

    _model: "MultiSourceTranslator"

    def __init__(self, model: "MultiSourceTranslator", xla: bool = False) -> None:
        super().__init__(model, xla=xla)
        self.feed = self._shared(model.feed)
        self._read, self._decode = (
            tf.function(method, autograph=False, reduce_retracing=True)
            for method in (model.read, model.decode)
        )
        self.score = self._offered(self._score, target=TEXTS)

    def _offered(self, function: Callable[..., Any], **more: tf.TensorSpec) -> Any:
        specs = self._model.input_specs()

        def flat(*inputs: tf.Tensor) -> Any:
            return function(dict(zip(specs, inputs, strict=False)), *inputs[len(specs) :])

        return traced(flat, **specs, **more)

    def _shared(self, function: Callable[..., Any], **more: tf.TensorSpec) -> Any:
        flat = self._offered(function, **more)
        return lambda inputs, *scalars: flat(*inputs.values(), *scalars)

    def _example(self) -> Outputs:
        return self._model.example_inputs()

    def _identities(self, text: Any) -> tf.Tensor:
        """Vectors count by their number, which padding does not change."""
        parts = [tensor for tensor in text.values() if tensor.shape.rank == 1]
        return tf.strings.join([x if x.dtype == tf.string else tf.as_string(x) for x in parts])

    def for_export(self) -> dict[str, Signature]:
        target = {"target": tf.constant(["", self._model.tokenizer.vocabulary[-1]])}
        return super().for_export() | {"score": Signature(self.score, self._example() | target)}

    def _tokenize(self, text: Any) -> Outputs:
        """Return each text source's ids, under its own name."""
        fed, kinds = self.feed(text), self._model.options.sources.values()
        outputs = {"cut": fed["cut"]}
        for name, kind in zip(self._model.names, kinds, strict=True):
            if kind == "text":
                outputs[f"{name}_ids"] = fed[name]
                outputs[f"{name}_length"] = tf.cast(fed[f"{name}_length"], tf.int32)
        return outputs

    def _find(self, text: Any, rules: Rules, nothing: Hypotheses) -> Hypotheses:
        model, fed = self._model, self.feed(text)
        batch = tf.size(fed["cut"])
        start = model.decoder.start(self._read(fed), batch, rules.beam)
        lengths = tf.add_n([tf.cast(fed[f"{name}_length"], tf.int32) for name in model.names])
        limits = model.length_cap.limits(lengths) if model.length_cap else None
        return put_rows(nothing, tf.range(batch), self._run_from([start], text, rules, limits))

    def _score(self, text: Any, target: tf.Tensor) -> Outputs:
        model, ids = self._model, with_a_column(self._model.target_ids(target))
        logits = model.head.logits(self._decode(self._read(self.feed(text)), ids).hidden)
        each = tf.gather(tf.nn.log_softmax(logits), ids, batch_dims=2)
        return {"score": tf.reduce_sum(tf.where(ids != model.tokenizer.pad_id, each, 0.0), 1)}

    def _attention(self, text: Any) -> Outputs:
        """The keys are those of all sources in turn, each weighted by its source's share."""
        model, target, fed = self._model, with_a_column(self._best_ids(text)), self.feed(text)
        memories = self._read(fed)
        cross = self._decode(memories, target).cross_weights
        if not cross.get(model.names[0]):
            return {}
        keys, sources, weights = [], [], []
        for name, embedder in zip(model.names, model.embedders, strict=True):
            keys.append(tf.where(memories[name].mask, embedder.names(fed[name]), ""))
            sources.append(tf.where(memories[name].mask, name, ""))
            place = sorted(model.names).index(name)
            layers = zip(cross[name], cross[ACROSS], strict=True)
            weights.append([within * across[..., place, None] for within, across in layers])
        joined = [tf.concat(layer, -1) for layer in zip(*weights, strict=True)]
        written = model.tokenizer.pieces(target)
        outputs = attention_outputs("cross", joined, written, tf.concat(keys, 1))
        return outputs | {"cross_sources": tf.concat(sources, 1)}
