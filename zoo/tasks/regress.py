"""A text, or a pair of texts, to a number."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

import keras
import numpy as np
import pydantic
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.architectures.interfaces import SequenceLayer
from zoo.data.batching import Batches
from zoo.data.fields import Field
from zoo.engine.definition import MAY_ADAPT
from zoo.engine.objective import Loss
from zoo.engine.outcomes import Outcome, OutputForm
from zoo.pretrained import Brought
from zoo.tasks.encoding.options import WholeTextOptions
from zoo.tasks.encoding.portable import GRAPH_FORMATS
from zoo.tasks.encoding.readout import TextReadout
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch, EncoderTask
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer
from zoo_io.errors import InputError
from zoo_io.features import LARGEST, FeatureColumn

UNSCALED = 0.0, 1.0  # the default mean and deviation
# A stored head is taken to be in other units than the data if it starts further than this from
# their mean, or if its weights have a norm outside this range. All are in the data's deviations.
FARTHEST_START = 10.0
NORM_RANGE = 0.02, 10.0
USUAL_NORM = 0.5

log = logging.getLogger(__name__)


class RegressorOptions(WholeTextOptions):
    pair_reading: Literal["together", "apart"] = "apart"
    window_pooling: Literal["log-mean-exp", "mean"] = "mean"
    mean: float = 0.0
    deviation: pydantic.PositiveFloat = 1.0


@register_task
class Regressor(EncoderTask):
    """value = mean + deviation · z, with the one output z of a `TextReadout`.

    Examples are (text, value), or with `pairs` (text, text_pair, value). The loss is the squared
    error of z. If `mean` and `deviation` are left as they are, the first batches of a new head set
    them to those of their values. The other options are `WholeTextOptions`. By default a pair is
    read `apart`, and a long text's value is the mean of its windows' values.
    """

    TASK = "regress"
    PORTABLE_FORMATS = GRAPH_FORMATS
    PREDICTION = "value"
    HEAD = "regressor"
    ANSWER = Field("value", "number", is_answer=True)
    CHECKPOINT_PRIORITY = 2
    Options = RegressorOptions

    options: RegressorOptions
    readout: TextReadout

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None = None,
        pairs: bool = False,
        feature_columns: Sequence[FeatureColumn] = (),
        mean: float = 0.0,
        deviation: float = 1.0,
        **options: Any,
    ) -> None:
        options |= dict(
            pairs=pairs, feature_columns=feature_columns, mean=mean, deviation=deviation
        )
        super().__init__(encoder, tokenizer, **options)
        self.readout = TextReadout(self, 1)
        self.finish()
        if self.readout.keeps_stored_head and self._scale != UNSCALED:
            self._standardize_head()

    @classmethod
    def from_pretrained_layer(cls, layer: SequenceLayer, pairs: bool = False) -> Self:
        """Return a model that reads pairs also if the checkpoint says so, as a reranker's does."""
        is_cross_encoder = layer.brought is not None and layer.brought.is_cross_encoder
        return super().from_pretrained_layer(layer, pairs or is_cross_encoder)

    @property
    def _scale(self) -> tuple[float, float]:
        return self.options.mean, self.options.deviation

    def _standardize_head(self) -> None:
        """Make a stored head, which gives values, give z. Its values stay if they suit the data."""
        (kernel, bias), (mean, deviation) = self.head.get_weights(), self._scale
        kernel, bias = kernel / deviation, (bias - mean) / deviation
        norm = float(np.linalg.norm(kernel))
        if abs(bias[0]) > FARTHEST_START or not NORM_RANGE[0] <= norm <= NORM_RANGE[1]:
            log.warning("The stored head gives values in other units, so it is scaled to the data.")
            kernel, bias = kernel * USUAL_NORM / (norm or 1.0), np.zeros_like(bias)
        self.head.set_weights([kernel, bias])

    def as_pretrained(self, source: str) -> Brought:
        """Return what the encoder brings, with a head that gives values in the data's units."""
        brought, (mean, deviation) = super().as_pretrained(source), self._scale
        if not brought.has_head(self.HEAD):
            return brought
        (kernel_name, kernel), (bias_name, bias) = brought.heads["regressor"].items()
        head = {kernel_name: kernel * deviation, bias_name: bias * deviation + mean}
        return dataclasses.replace(brought, heads={**brought.heads, "regressor": head})

    def plan_batches(self, examples: Iterable[Sequence[Any]], tokens: int) -> Batches:
        return self.readout.plan_batches(examples, tokens, self._targets)

    def _targets(self, answers: list[Any]) -> dict[str, np.ndarray]:
        values = np.array([_as_value(*numbered) for numbered in enumerate(answers, 1)])
        is_new = self._scale == UNSCALED and self.readout.is_untrained
        if len(values) and is_new and MAY_ADAPT.get():
            deviation = float(values.std()) if np.ptp(values) else 1.0
            self.update_options(mean=float(values.mean()), deviation=deviation)
        mean, deviation = self._scale
        return {"standardized": ((values - mean) / deviation).astype(np.float32)}

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        (mean, deviation), wanted = self._scale, batch["standardized"][:, None]
        found = self.call(batch, training)
        outcome = Outcome("linear", mean + deviation * wanted, lambda: mean + deviation * found)
        return Loss.of(self.losses_of(outcome, tf.square(found - wanted)[:, 0]), outcome)

    def output_form(self) -> OutputForm:
        return OutputForm("linear", (1,))

    def own_metrics(self) -> list[keras.Metric]:
        return [keras.metrics.RootMeanSquaredError("rmse")]

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        mean, deviation = self._scale
        return {"value": mean + deviation * self.readout.served_logits(shared, *inputs)[:, 0]}

    def serve_ids(self, batch: Batch) -> Outputs:
        logits, (mean, deviation) = self.readout.window_logits(batch), self._scale
        return {"logits": logits, "value": mean + deviation * tf.squeeze(logits, 1)}

    def reading(self) -> dict[str, Any]:
        return self.readout.reading("linear", self.options.deviation, self.options.mean)

    def values(self, texts: Iterable[Any]) -> np.ndarray:
        """Return a number for each text, or for each example without its value, in order."""
        return np.array([row["value"] for row in self.served(texts)], np.float32)

    def description(self) -> dict[str, Any]:
        return super().description() | self.options.model_dump(include={"mean", "deviation"})


def _as_value(number: int, answer: Any) -> float:
    try:
        if abs(value := float(answer)) <= LARGEST:
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"example {number}: its value is {answer!r}, not a number up to {LARGEST:g}.")
