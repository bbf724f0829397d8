"""What the classifier and the tagger share: named labels, and a linear head over them."""

from collections.abc import Iterable
from typing import Any, ClassVar

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.layers.dropout import Dropout
from zoo.layers.linear import Linear
from zoo.tasks.encoding.task import EncoderTask, EncoderTaskOptions
from zoo.text import Tokenizer
from zoo_io.errors import InputError
from zoo_io.options import unknown

HEAD_DROPOUT = 0.1


class LabellingOptions(EncoderTaskOptions):
    labels: tuple[str, ...] = pydantic.Field(min_length=2)


class LabellingTask(EncoderTask):
    HEAD: ClassVar[str]
    CHECKPOINT_PRIORITY = 2

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None = None,
        labels: Iterable[Any] | None = None,
        **options: Any,
    ) -> None:
        if labels is None:
            if encoder.brought is not None:
                encoder.brought.check_head(self.HEAD)
            if encoder.brought is None or self.HEAD not in encoder.brought.heads:
                raise InputError(f"this encoder brings no {self.HEAD}, so give `labels`.")
            labels = encoder.brought.labels
        distinct = tuple(dict.fromkeys(map(str, labels)))
        super().__init__(encoder, tokenizer, labels=distinct, **options)
        self.dropout = Dropout(HEAD_DROPOUT)
        small = keras.initializers.RandomNormal(stddev=0.02)
        self.head = Linear(len(distinct), kernel_initializer=small, name=self.HEAD)
        self.finish()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.options.labels)

    def heads(self) -> dict[str, keras.Layer]:
        return {self.HEAD: self.head}

    def fresh_weights(self) -> list[keras.Variable]:
        return self.head.trainable_weights

    def logits(self, vectors: tf.Tensor, training: bool = False) -> tf.Tensor:
        return tf.cast(self.head(self.dropout(vectors, training=training)), tf.float32)

    def label_id(self, label: Any) -> int:
        if str(label) not in self.labels:
            raise unknown("label", label, self.labels)
        return self.labels.index(str(label))
