"""What the tasks that write token by token share: translators, parsers and language models."""

import functools
from collections.abc import Iterable
from typing import Any, ClassVar

import tensorflow as tf

from zoo.engine.task import Task, as_texts, warn_of_cuts
from zoo.export.savedmodel import Signature
from zoo.text import Tokenizer
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.exports.by_length import call_by_length
from zoo_io.exports.search_settings import Sampling, Searching


class Generator(Task):
    """A subclass defines `step`, and names the class of its signatures."""

    Signatures: ClassVar[Any]
    OPEN_ENDED = False  # whether an output may simply be cut off

    max_length: int
    tokenizer: Tokenizer
    target_tokenizer: Tokenizer

    # What a search needs.

    def step(
        self, ids: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        """The last ids [batch, beam] -> log-probabilities of the next, and the next state."""
        raise NotImplementedError

    def writable(self, ids: tf.Tensor, fixed: Any, limits: tf.Tensor) -> tf.Tensor:
        """Return which ids may follow `ids` [batch, beam, position] within `limits` [batch] ids."""
        tokenizer, every = self.target_tokenizer, tf.range(self.target_tokenizer.size)
        is_text = (every != tokenizer.pad_id) & (every != tokenizer.start_id)
        return is_text | (every == tokenizer.end_id)

    def longest(self, max_length: Any) -> Any:
        """The most ids in an output, with the end id, when a caller asks for `max_length`."""
        return tf.minimum(max_length, self.max_length)

    @property
    def default_search(self) -> tuple[int, float, int]:
        """The beam, length penalty and `max_length` of `serving_default`."""
        return self.options.beam, self.options.length_penalty, self.max_length

    # Text to text.

    @functools.cached_property
    def _signatures(self) -> Any:
        return self.Signatures(self)

    def signatures(self) -> dict[str, Signature]:
        return self._signatures.for_export()

    def generate(
        self, texts: Iterable[str], *, beam: int | None = None, length_penalty: float | None = None
    ) -> list[str]:
        """The likeliest output for each text, in order."""
        usual_beam, usual_penalty, max_length = self.default_search
        penalty = usual_penalty if length_penalty is None else length_penalty
        search = Searching.parse(
            {"beam": usual_beam if beam is None else beam, "length_penalty": penalty}
        )
        scalars = search.beam, search.length_penalty, max_length, 1
        found = self._answers(self._signatures.generate, texts, *scalars)
        return [one["text"][0].decode() for one in found]

    def sample(self, texts: Iterable[str], **sampling: Any) -> list[str]:
        """An output for each text, drawn by `temperature`, `top_k`, `top_p` and `seed`."""
        scalars = Sampling.parse(sampling).model_dump().values()
        found = self._answers(self._signatures.sample, texts, *scalars)
        return [one["text"].decode() for one in found]

    def attention(self, texts: Iterable[str]) -> AttentionMaps:
        """The tokens and attention weights for each text; drawn in a notebook."""
        if not self._signatures.has_attention:
            raise InputError("this model has no attention to show. Choose a kind other than none.")
        return AttentionMaps.from_signature(self._signatures.attention(self._checked(texts)))

    def _answers(self, signature: Any, texts: Iterable[str], *scalars: Any) -> list[dict[str, Any]]:
        return call_by_length(lambda text: signature(text, *scalars), self._checked(texts))

    def _checked(self, texts: Iterable[str]) -> list[str]:
        texts, limits = as_texts(texts), self.description()["limits"]
        cut = self._signatures.tokenize(texts)["cut"].numpy()
        warn_of_cuts(cut, limits.get("prompt") or limits["max_length"])
        return texts
