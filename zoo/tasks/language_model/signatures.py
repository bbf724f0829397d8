"""A language model as functions from raw text, for the Keras model and its export alike."""

from typing import TYPE_CHECKING, Any

import tensorflow as tf

from zoo.data.batching import padded
from zoo.data.context_windows import windows
from zoo.export.savedmodel import IDS, TEXTS, Signature, traced
from zoo.loops import loop
from zoo.search.beam import Hypotheses, put_rows
from zoo.search.ensemble import mean_probability
from zoo.tasks.decoding.signatures import GeneratorSignatures, Outputs, Rules, attention_outputs

if TYPE_CHECKING:
    from zoo.tasks.language_model.model import LanguageModel

TOKENS_AT_ONCE = 1024  # in scoring: GPT-2's logits take 200 kB a token


class LanguageModelSignatures(GeneratorSignatures):
    def __init__(self, *members: "LanguageModel", xla: bool = False) -> None:
        super().__init__(*members, xla=xla)
        self._decodes = [
            traced(lambda ids, member=member: member.decode_ids(ids), ids=IDS) for member in members
        ]
        self.score = traced(self._score, text=TEXTS)

    def for_export(self) -> dict[str, Signature]:
        signatures = super().for_export()
        return signatures | {"score": Signature(self.score, signatures["tokenize"].example)}

    def _tokenize(self, text: tf.Tensor) -> Outputs:
        model, ids = self._model, self._model.stream(text)
        length = tf.cast(ids.row_lengths(), tf.int32)
        cut = length > model.prompt_room
        return {"ids": padded(ids, model.tokenizer.pad_id), "length": length, "cut": cut}

    def _prompts(self, text: tf.Tensor, rules: Rules) -> tf.RaggedTensor:
        return self._model.prompt_ids(text, self._model.max_length + 1 - rules.max_length)

    def _start(self, text: tf.Tensor, rules: Rules) -> list[tuple[Any, Any]]:
        prompts = self._prompts(text, rules).to_tensor()
        return [member.start(prompts, rules.beam) for member in self._members]

    def _find(self, text: tf.Tensor, rules: Rules, nothing: Hypotheses) -> Hypotheses:
        """Prompts of one length go together, so that no decoder has to read padding."""
        lengths, group = tf.unique(self._prompts(text, rules).row_lengths())

        def run(number: tf.Tensor, results: Hypotheses) -> tuple[tf.Tensor, Hypotheses]:
            rows = tf.where(group == number)[:, 0]
            return number + 1, put_rows(results, rows, self._run(tf.gather(text, rows), rules))

        return loop(lambda number, _: number < tf.size(lengths), run, (tf.constant(0), nothing))[1]

    def _score(self, text: tf.Tensor) -> Outputs:
        model = self._model
        cut = windows(model.stream(text), model.max_length, model.max_length // 2)
        at_once = tf.maximum(TOKENS_AT_ONCE // tf.shape(cut.ids)[1], 1)

        def add(first: tf.Tensor, found: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            ids, following = (field[first : first + at_once] for field in (cut.ids, cut.next))
            scored, each = tf.where(following >= 0), []
            for member, decode in zip(self._members, self._decodes, strict=True):
                logits = member.head.logits(tf.gather_nd(decode(ids).hidden, scored))
                wanted = tf.gather_nd(following, scored)
                each.append(tf.gather(tf.nn.log_softmax(logits), wanted, batch_dims=1))
            return first + at_once, tf.concat([found, mean_probability(each)], 0)

        start = tf.constant(0), tf.zeros([0])
        log_probs = loop(lambda first, _: first < tf.size(cut.row), add, start)[1]
        scored = tf.where(cut.next >= 0)
        rows, ids = tf.gather(cut.row, scored[:, 0]), tf.gather_nd(cut.next, scored)
        is_unknown = (ids == model.tokenizer.unknown_id) & (ids != model.tokenizer.end_id)

        def total(values: tf.Tensor) -> tf.Tensor:
            return tf.math.unsorted_segment_sum(values, rows, tf.size(text))

        return {
            "score": tf.cast(total(tf.cast(log_probs, tf.float64)), tf.float32),
            "length": total(tf.ones_like(ids)),
            "unknown": total(tf.cast(is_unknown, tf.int32)),
        }

    def _attention(self, text: tf.Tensor) -> Outputs:
        """Within the prompt."""
        model = self._model
        prompts = model.prompt_ids(text, model.prompt_room)
        tokens = padded(tf.gather(tf.constant(model.tokenizer.vocabulary), prompts), "")
        weights = self._decodes[0](padded(prompts, 0)).weights
        return attention_outputs("decoder", weights, tokens, tokens)
