"""A translator as functions from raw text, for the Keras model and its export alike."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import tensorflow as tf

from zoo.export.savedmodel import TEXTS, Signature, traced
from zoo.search.beam import Hypotheses, put_rows
from zoo.search.compiled import ROOMS, CompiledSearch
from zoo.search.ensemble import mean_probability
from zoo.tasks.decoding.generator import Generator
from zoo.tasks.decoding.limits import any_splits_sentences, shared_length_cap
from zoo.tasks.decoding.signatures import GeneratorSignatures, Outputs, Rules, attention_outputs
from zoo.tasks.translate import alignment, paragraphs
from zoo.tasks.translate.shortlisting import search_within
from zoo.text.sentences import Sentences, split_sentences
from zoo.xla import in_buckets, padded_to, rounded_up
from zoo_io.errors import InputError
from zoo_io.exports.search_settings import SHORTLIST_UNDER_XLA

if TYPE_CHECKING:
    from zoo.tasks.parse import Parser
    from zoo.tasks.translate.translator import Translator

BLANK = r"[\s\v\pZ\x{85}]*"


class TranslatorSignatures(GeneratorSignatures):
    """Where it `splits_sentences`, whatever writes text does so for each sentence by itself.

    `score` and `align` are given the target too, and read each pair whole.
    """

    _model: "Translator | Parser"

    def __init__(self, *members: Generator, xla: bool = False) -> None:
        super().__init__(*members, xla=xla)
        # An ensemble weighs every id.
        self._shortlist = (
            getattr(self._model.options, "shortlist", None) if len(members) == 1 else None
        )
        if xla and self._shortlist:
            raise InputError(SHORTLIST_UNDER_XLA)
        self.splits_sentences = any_splits_sentences(members)
        self.length_cap = shared_length_cap(members)
        self._sentences = traced(split_sentences, text=TEXTS)
        self._feed = traced(self._model.feed, text=TEXTS)
        self._reads, self._decodes = (
            [tf.function(method, autograph=False, reduce_retracing=True) for method in methods]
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
        cut = fed["cut"]
        if self.splits_sentences:
            sentences = self._sentences(text)
            lengths = self._count_tokens(sentences)
            longest = tf.math.unsorted_segment_max(lengths, sentences.rows, tf.size(text))
            cut = longest > self._model.max_length
        return {"ids": fed["source"], "length": self._lengths(fed["source"]), "cut": cut}

    def _count_tokens(self, sentences: Sentences) -> tf.Tensor:
        """Count the ids that each sentence needs, with its start and end, before any cut."""
        source = self._model.source
        return source.pieces(sentences.text).row_lengths() + (1 + source.tokenizer.opens)

    def _lengths(self, source: tf.Tensor) -> tf.Tensor:
        return tf.math.count_nonzero(source != self._model.tokenizer.pad_id, 1, dtype=tf.int32)

    def _limits(self, fed: Outputs) -> tf.Tensor | None:
        return self.length_cap.limits(self._model.source_lengths(fed)) if self.length_cap else None

    def _inputs(self, text: tf.Tensor) -> Outputs:
        return {name: tensor for name, tensor in self._feed(text).items() if name != "cut"}

    def _find(self, text: tf.Tensor, rules: Rules, nothing: Hypotheses) -> Hypotheses:
        """A blank text gets no ids, and the score 0."""
        rows = tf.where(~tf.strings.regex_full_match(text, BLANK))[:, 0]
        text = tf.gather(text, rows)
        fed, readers = self._inputs(text), zip(self._members, self._reads, strict=True)
        starts = [member.start(read(fed), rules.beam) for member, read in readers]
        limits = self._limits(fed)
        if self._shortlist is None:
            return put_rows(nothing, rows, self._run_from(starts, text, rules, limits))
        model, search = cast("Translator", self._model), self._sampler(rules)
        found = search_within(
            self._shortlist,
            model,
            fed["source"],
            search,
            starts[0],
            self._seeds(text, rules),
            limits,
        )
        return put_rows(nothing, rows, found.best(rules.n_best))

    def _by_sentence(self, write: Callable[[tf.Tensor], Outputs], text: tf.Tensor) -> Outputs:
        if keeper := getattr(self._model, "placeholder_keeper", None):
            write = functools.partial(keeper.around, write)
        if not self.splits_sentences:
            return write(text)
        return paragraphs.write_by_sentence(write, self._sentences(text))

    def _write(self, text: tf.Tensor, *scalars: tf.Tensor) -> Outputs:
        write_whole = super()._write
        return self._by_sentence(lambda batch: write_whole(batch, *scalars), text)

    def _serving_default(self, text: tf.Tensor) -> Outputs:
        if not self._xla:
            return super()._serving_default(text)
        found = self._by_sentence(self._write_compiled, text)
        return {name: tensor[:, 0] for name, tensor in found.items()}

    def _write_compiled(self, text: tf.Tensor) -> Outputs:
        """Return the best `text` and its `score`, each [batch, 1], from a search under XLA."""
        model, source = self._model, self._feed(text)["source"]
        search, pad_id = model.searcher(*model.default_search), model.tokenizer.pad_id

        def start(source: tf.Tensor) -> tuple[Any, Any]:
            # The encoder's work grows with its padding, and the decoder's hardly does.
            encoded, time = model.encode(source), rounded_up(tf.shape(source)[1], ROOMS[1:])
            states, mask = (padded_to(tensor, time, 1) for tensor in (encoded.states, encoded.mask))
            return model.start(encoded._replace(states=states, mask=mask), search.beam)

        def best(source: tf.Tensor) -> list[tf.Tensor]:
            compiled = CompiledSearch(search, start, model.decoder.reserve)
            return [found[:, 0] for found in compiled(source, self._limits({"source": source}))]

        nothing = [tensor[:, 0] for tensor in search.nothing(tf.size(text), model.max_length)]
        ids, scores = in_buckets(best, [source], [pad_id], self._lengths(source), nothing)
        blank = tf.strings.regex_full_match(text, BLANK)
        return {
            "text": tf.where(blank, "", model.lines(ids, text))[:, None],
            "score": tf.where(blank, 0.0, scores)[:, None],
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
            tf.strings.split(line).row_lengths() > tf.cast(tf.reduce_max(words, 1) + 1, tf.int64)
            for line, words in sides
        ]
        return {
            "links": alignment.links(weights, source_words, target_words),
            "cut": cut[0] | cut[1],
        }

    def _attention(self, text: tf.Tensor) -> Outputs:
        if not self.splits_sentences:
            return self._attention_of_whole(text)
        sentences, room = self._sentences(text), self._model.max_length
        shown = paragraphs.opening_sentences(sentences, self._count_tokens(sentences), room)
        return paragraphs.joined_attention(self._attention_of_whole(shown.text), shown.rows, room)

    def _attention_of_whole(self, text: tf.Tensor) -> Outputs:
        """Queries are the tokens being written; the decoder's keys are those it had read."""
        model, tokenizer = self._model, self._model.target_tokenizer
        target, fed = with_a_column(self._best_ids(text)), self._inputs(text)
        encoded = self._reads[0](fed)
        decoded = self._decodes[0](encoded, target)

        sources, written = model.tokenizer.pieces(fed["source"]), tokenizer.pieces(target)
        start = tokenizer.vocabulary[model.first_id]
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
