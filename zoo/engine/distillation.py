"""Learning from another model's soft outputs (Hinton et al. 2015)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from zoo_io.errors import InputError

TEMPERATURE = 2.0  # It softens both models' outputs, so that the unlikely answers count too.
ANSWER_SHARE = 0.25  # of an example's loss that comes from its own answer, if it has one


class SoftAnswer(NamedTuple):
    """What stands in an example in place of its answer, for a student to learn from.

    `logits` are the teacher's, in the order of the student's labels; for a tagger, a row for each
    word. `answer` is the example's own, if it has one.
    """

    logits: np.ndarray
    answer: Any = None


def split_soft_answers(
    answers: Sequence[Any], outputs: int, stand_in: Any
) -> tuple[list[Any], dict[str, np.ndarray]]:
    """Return the plain answers, and a batch's fields `teacher` and `answer_share` if they are soft.

    An example without an answer gets `stand_in`, which has no share in its loss.
    """
    if not any(isinstance(answer, SoftAnswer) for answer in answers):
        return list(answers), {}
    for number, answer in enumerate(answers, 1):
        if not isinstance(answer, SoftAnswer) or np.shape(answer.logits) != (outputs,):
            raise InputError(
                f"example {number} needs a SoftAnswer with {outputs} logits, since all examples "
                "must have a teacher's outputs if any has."
            )
    shares = [0.0 if soft.answer is None else ANSWER_SHARE for soft in answers]
    fields = {
        "teacher": np.array([soft.logits for soft in answers], np.float32),
        "answer_share": np.array(shares, np.float32),
    }
    return [stand_in if soft.answer is None else soft.answer for soft in answers], fields


def softmax_divergence(logits: tf.Tensor, teacher: tf.Tensor) -> tf.Tensor:
    """T² KL(softmax(teacher / T) ‖ softmax(logits / T)) for each row."""
    own, wanted = (tf.nn.log_softmax(rows / TEMPERATURE) for rows in (logits, teacher))
    return TEMPERATURE**2 * tf.reduce_sum(tf.exp(wanted) * (wanted - own), axis=-1)


def sigmoid_divergence(logits: tf.Tensor, teacher: tf.Tensor) -> tf.Tensor:
    """The same for labels that are chosen each by itself, added up over a row's labels."""
    own, wanted = (tf.stack([rows, tf.zeros_like(rows)], -1) for rows in (logits, teacher))
    return tf.reduce_sum(softmax_divergence(own, wanted), axis=-1)


def blended(own: tf.Tensor, taught: tf.Tensor, share: tf.Tensor) -> tf.Tensor:
    """Return each example's loss, from that of its `own` answer and that of the teacher's."""
    return share * own + (1 - share) * taught
