"""Tokens that stand outside a subword model, and that a text can spell: `[MASK]`, `</s>`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from zoo.text.tokenizer import SPACE, Tokenizer, regrouped, split_around

ROLES = ("pad", "unknown", "start", "end", "mask")


@keras.saving.register_keras_serializable("zoo")
class SpecialTokens(Tokenizer):
    """Finds `tokens` in a text, and gives what lies between them to `subwords`.

    tokens: each has `content` and `id`. With `lstrip` or `rstrip` it swallows the spaces there.
    roles: the id of each of `ROLES`.
    size: the rows of the embedding table, which may be more than there are pieces.
    """

    strips = False

    def __init__(
        self,
        subwords: Tokenizer,
        tokens: Sequence[Mapping[str, Any]],
        roles: Mapping[str, Any],
        size: int,
        separators: int = 1,
        opens: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.subwords, self.separators, self.opens = subwords, separators, opens
        self.word_prefix = subwords.word_prefix
        self.pad_id, self.unknown_id, self.start_id, self.end_id, self.mask_id = (
            roles[role] for role in ROLES
        )
        # A run of spaces is a token only where no other token swallows it.
        ordered = sorted(tokens, key=lambda one: (one["content"].isspace(), -len(one["content"])))
        self.tokens = tuple(
            (token["content"], token["id"], bool(token.get("lstrip")), bool(token.get("rstrip")))
            for token in ordered
        )
        vocabulary = list(subwords.vocabulary[:size])
        vocabulary += [f"<unused {number}>" for number in range(len(vocabulary), size)]
        for content, number, _, _ in self.tokens:
            vocabulary[number] = content
        self.vocabulary = tuple(vocabulary)

    @classmethod
    def adding_mask(cls, learnt: Tokenizer) -> Self:
        """Return `learnt` with one more id, which a text spells `<mask>` or `[MASK]`."""
        tokens = [{"content": content, "id": learnt.size} for content in ("[MASK]", "<mask>")]
        roles = {role: getattr(learnt, f"{role}_id") for role in ROLES} | {"mask": learnt.size}
        return cls(learnt, tokens, roles, learnt.size + 1)

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        spaces = f"[{SPACE}]*"
        pattern = "|".join(
            spaces * lstrip + re.escape(content) + spaces * rstrip
            for content, _, lstrip, rstrip in self.tokens
        )
        parts = split_around(text, pattern)
        is_token = tf.strings.regex_full_match(parts.values, pattern)
        spelt = tf.strings.regex_replace(parts.values[is_token], f"^{spaces}|{spaces}$", "")
        spelt = tf.where(spelt == "", parts.values[is_token], spelt)
        contents = tf.constant([token[0].strip() or token[0] for token in self.tokens])
        which = tf.argmax(spelt[:, None] == contents, axis=1)
        tokens = tf.RaggedTensor.from_row_lengths(
            tf.gather([token[1] for token in self.tokens], which),
            tf.cast(is_token, tf.int64),
            validate=False,
        )
        pieces = self.subwords.encode(tf.where(is_token, "", parts.values))
        return regrouped(tf.concat([tokens, pieces], axis=1), parts)

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        return self.subwords._decode(tf.ragged.boolean_mask(ids, ids < self.subwords.size))

    def get_config(self) -> dict[str, Any]:
        fields = ("content", "id", "lstrip", "rstrip")
        return {
            "name": self.name,
            "subwords": keras.saving.serialize_keras_object(self.subwords),
            "tokens": [dict(zip(fields, token, strict=True)) for token in self.tokens],
            "roles": {role: getattr(self, f"{role}_id") for role in ROLES},
            "size": self.size,
            "separators": self.separators,
            "opens": self.opens,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        subwords = keras.saving.deserialize_keras_object(config["subwords"])
        return cls(**config | {"subwords": subwords})
