"""A translator's shortlist: learning it from pairs of texts, and searching within it."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from zoo.search.beam import BeamSearch, Hypotheses
from zoo.search.rules import IMPOSSIBLE
from zoo.search.shortlist import PAIRS_AT_ONCE, Ids, Shortlist

if TYPE_CHECKING:
    from zoo.tasks.translate.translator import Translator

MOST_PAIRS = 200_000  # Their counts bound the memory that learning takes.


def learn_shortlist(model: "Translator", pairs: Iterable[Sequence[str]], size: int) -> Shortlist:
    source, target = model.tokenizer, model.target_tokenizer

    def encoded() -> Iterator[tuple[Ids, Ids]]:
        counted = itertools.islice(pairs, MOST_PAIRS)
        while chunk := list(itertools.islice(counted, PAIRS_AT_ONCE)):
            sources, targets = (tf.constant([pair[side] for pair in chunk]) for side in (0, 1))
            sides = source.encode(sources), target.encode(targets)
            yield from zip(*(ids[:, : model.max_length].to_list() for ids in sides), strict=True)

    return Shortlist.learn(encoded(), (source.size, target.size), size)


def search_within(
    shortlist: Shortlist,
    model: "Translator",
    source: tf.Tensor,
    search: BeamSearch,
    start: tuple[Any, Any],
    seeds: tf.Tensor,
    limits: tf.Tensor | None,
) -> Hypotheses:
    """Run a `Sampler` as if the vocabulary held only the candidates of these padded sources.

    Each source's probabilities add up to 1 over its own, so its neighbours change nothing.
    """
    tokenizer, forced = model.target_tokenizer, search.rules.forced_id
    always = [search.end_id, search.start_id, *([] if forced is None else [forced])]
    copies = model.tokenizer is tokenizer
    candidates = shortlist.candidates(
        source, model.tokenizer.pad_id, always, tokenizer.size, copies
    )
    logits_of = model.head.logits_among(candidates.ids)
    is_writable = tf.gather(model.writable_ids(), candidates.ids)

    def step(places: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any) -> Any:
        own, ruled_out = fixed
        vectors = model.target_embedder(tf.gather(candidates.ids, places))
        hidden, state = model.decoder.step(vectors, position, own, state)
        return tf.nn.log_softmax(logits_of(hidden) + ruled_out), state

    narrowed = dataclasses.replace(
        search,
        step=step,
        start_id=candidates.place_of(search.start_id),
        end_id=candidates.place_of(search.end_id),
        constraint=lambda *_: is_writable,
        rules=search.rules._replace(
            forced_id=None if forced is None else candidates.place_of(forced)
        ),
    )
    fixed = start[0], tf.where(candidates.allowed, 0.0, IMPOSSIBLE)[:, None]
    found = narrowed.run((fixed, seeds), start[1], tf.size(seeds), limits)
    return found._replace(ids=tf.gather(candidates.ids, found.ids))
