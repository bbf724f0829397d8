"""The past of time series to their next steps: any encoder, and any decoder."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from zoo.architectures import Decoded, Decoder, Encoded, Encoder
from zoo.data.datasets import DATASETS
from zoo.data.epochs import Numbered
from zoo.data.fields import Field
from zoo.engine.measures import MeanError
from zoo.engine.objective import Loss
from zoo.engine.outcomes import Outcome, OutputForm
from zoo.engine.task import Task, describe_layer
from zoo.export.savedmodel import Signature
from zoo.layers.linear import Linear
from zoo.loops import loop
from zoo.tasks.forecast.signatures import ForecasterSignatures
from zoo.tasks.registry import register_task
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.exports.by_length import call_in_batches
from zoo_io.options import Count, Options
from zoo_io.series.reading import check_steps, following_times, last_values, table_form
from zoo_io.series.steps import Step


class ForecasterOptions(Options):
    history: Count
    horizon: Count
    patch: Count = 1
    apart: bool = False


@register_task
class Forecaster(Task):
    """The encoder reads `history` steps. The decoder starts from the last of them, and writes
    `horizon` steps, each from those before (Wu et al. 2020). The loss is the absolute error.

    `past` is a DataFrame with a column for each series. Its means, deviations and step are kept:
        input = [(x - last) / deviation; (last - mean) / deviation]
    Values are in float64 until they are scaled: near 250,000,000, float32 moves in steps of 16.

    patch: the steps in one vector, read or written (Nie et al. 2023).
    apart: each series is forecast from its own past alone, and all by the same weights.
    """

    TASK = "forecast"
    PREDICTION = "forecast"
    LABEL_SMOOTHING = 0.0
    COMPILES = False

    options: ForecasterOptions

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        past: pd.DataFrame | Mapping[str, Any],
        *,
        name: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name)
        self.options = ForecasterOptions.parse(options)
        self.encoder, self.decoder = encoder, decoder
        scales = past if isinstance(past, Mapping) else _scales(past)
        self.series, self.time = tuple(scales["series"]), scales["time"]
        self.mean, self.deviation = (np.array(scales[key], float) for key in ("mean", "deviation"))
        self.step = Step(**scales["step"]) if scales.get("step") else None
        self.decimal_mark = scales.get("decimal_mark")  # of the table that `past` was read from
        history, horizon, patch = self.options.history, self.options.horizon, self.options.patch
        self.read_patches, self.written_patches = (math.ceil(n / patch) for n in (history, horizon))
        for side, count in ((encoder, self.read_patches), (decoder, self.written_patches)):
            if count > (side.max_positions or count):
                raise InputError(f"this forecast needs {count} positions. Raise max_positions.")
        self.together = 1 if self.options.apart else len(self.series)
        self.embed_past = Linear(encoder.embedding_width)
        self.embed_future = Linear(decoder.embedding_width)
        self.head = Linear(patch * self.together, kernel_initializer="zeros", dtype="float32")

        # One pass makes every weight, in the strategy's scope if there is one.
        self(tf.zeros([1, history + horizon, len(self.series)]))
        encoder.reads_from(self.embed_past)
        decoder.reads_from(self.embed_future)
        if decoder.draws:
            raise InputError("a forecaster cannot train hard attention by sampling.")

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(Field(name, "series") for name in self.series)

    # Values to vectors and back.

    def _scaled(self, difference: tf.Tensor) -> tf.Tensor:
        """Convert float64 in the data's units to float32 in deviations."""
        return tf.cast(difference / self.deviation, tf.float32)

    def _unscaled(self, change: tf.Tensor, history: tf.Tensor) -> tf.Tensor:
        """Convert a change since the last step, in deviations, to float64 in the data's units."""
        return history[:, -1:] + tf.cast(change, tf.float64) * self.deviation

    def _rows(self, x: tf.Tensor) -> tf.Tensor:
        """[batch, steps, series] -> [rows, steps, together]."""
        if not self.options.apart:
            return x
        return tf.reshape(tf.transpose(x, [0, 2, 1]), [-1, x.shape[1], 1])

    def _patches(self, x: tf.Tensor, first: int, count: int) -> tf.Tensor:
        """Return patches from step `first` on. Beyond either end, the value there is repeated."""
        steps = np.clip(first + np.arange(count * self.options.patch), 0, x.shape[1] - 1)
        return tf.reshape(tf.gather(self._rows(x), steps, axis=1), [-1, count, self.head.units])

    def _steps(self, patches: tf.Tensor) -> tf.Tensor:
        """Return the written patches, as [batch, horizon, series]."""
        steps, series = self.written_patches * self.options.patch, len(self.series)
        if self.options.apart:
            x = tf.transpose(tf.reshape(patches, [-1, series, steps]), [0, 2, 1])
        else:
            x = tf.reshape(patches, [-1, steps, series])
        return x[:, : self.options.horizon]

    def _vectors(self, embed: Linear, patches: tf.Tensor, level: tf.Tensor) -> tf.Tensor:
        return embed(tf.concat([patches, tf.repeat(level, tf.shape(patches)[1], axis=1)], -1))

    def _next(self, hidden: tf.Tensor, before: tf.Tensor) -> tf.Tensor:
        """The head gives the change from the step before, so a new model repeats the last value."""
        return self.head(hidden) + tf.tile(
            before[..., -self.together :], [1, 1, self.options.patch]
        )

    # The model.

    def _read(self, history: tf.Tensor, training: bool) -> tuple[Encoded, tf.Tensor, tf.Tensor]:
        """Return the memory, the decoder's first patch, and the level."""
        last = history[:, -1:]
        first = self.options.history - self.read_patches * self.options.patch
        patches = self._patches(self._scaled(history - last), first, self.read_patches)
        level = self._rows(self._scaled(last - self.mean))
        vectors = self._vectors(self.embed_past, patches, level)
        encoded = self.encoder.encode(vectors, tf.ones(tf.shape(vectors)[:2], tf.bool), training)
        return encoded, patches[:, -1:], level

    def teach(self, window: tf.Tensor, training: bool) -> tuple[Encoded, Decoded, tf.Tensor]:
        window = tf.cast(window, tf.float64)
        history, future = tf.split(window, [self.options.history, self.options.horizon], 1)
        encoded, first, level = self._read(history, training)
        true = self._patches(self._scaled(future - history[:, -1:]), 0, self.written_patches)
        before = tf.concat([first, true[:, :-1]], 1)
        vectors = self._vectors(self.embed_future, before, level)
        decoded = self.decoder(vectors, {"source": encoded}, training=training)
        change = self._steps(self._next(decoded.hidden, before))
        return encoded, decoded, self._unscaled(change, history)

    def call_on_batch(self, window: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Teacher forcing: [batch, history + horizon, series] -> [batch, horizon, series]."""
        return tf.cast(self.teach(window, training)[2], window.dtype)

    def batch_loss(self, window: tf.Tensor, training: bool) -> Loss:
        future = tf.cast(window[:, self.options.history :], tf.float64)
        written = self.teach(window, training)[2]
        errors = tf.cast(written - future, tf.float32)
        outcome = Outcome("linear", tf.cast(future, tf.float32), lambda: written, errors)
        return Loss.of(self.losses_of(outcome, tf.abs(self._scaled(written - future))), outcome)

    def output_form(self) -> OutputForm:
        return OutputForm("linear", (self.options.horizon, len(self.series)))

    def own_metrics(self) -> list[keras.Metric]:
        """Return the error in the data's units, given the true steps before each patch."""
        return [MeanError()]

    def examples_of(self, x: Any, y: Any = None) -> pd.DataFrame:
        if y is not None or np.ndim(x) > 2:
            raise InputError("a forecaster cuts its own windows. Give one DataFrame, and no y.")
        return self._frame(x)

    def split_examples(self, examples: Any, end: int) -> tuple[Any, Any]:
        """The first window to validate on has the last training steps as its history."""
        return examples.iloc[:end], examples.iloc[max(end - self.options.history, 0) :]

    def plan_batches(self, past: Any, tokens: int) -> Numbered:
        """Return batches of every window. A token is a vector that the encoder reads."""
        values, length = self._frame(past).to_numpy(np.float64), self.window
        if len(values) < length:
            raise InputError(
                f"{len(values):,} steps are too short for one window of history and horizon, "
                f"{length:,} steps. Give more, or shorten those."
            )

        def take(starts: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
            return tf.gather(values, starts[:, None] + tf.range(length))

        each = self.read_patches * len(self.series) // self.together
        return Numbered(len(values) - length + 1, tokens // each, take)

    @property
    def window(self) -> int:
        return self.options.history + self.options.horizon

    # Forecasts.

    def write(self, history: tf.Tensor) -> tf.Tensor:
        """Each patch from those before it: [batch, history, series] -> [batch, horizon, series]."""
        encoded, first, level = self._read(history, training=False)
        fixed, state = self.decoder.start({"source": encoded}, tf.shape(first)[0], 1)

        def step(position: tf.Tensor, patches: tf.Tensor, state: Any) -> tuple[Any, ...]:
            vectors = self._vectors(self.embed_future, patches[:, -1:], level)
            hidden, state = self.decoder.step(vectors, position, fixed, state)
            return position + 1, tf.concat([patches, self._next(hidden, patches[:, -1:])], 1), state

        start = tf.constant(0), first, state
        patches = loop(lambda position, *_: position < self.written_patches, step, start)[1]
        return self._unscaled(self._steps(patches[:, 1:]), history)

    @functools.cached_property
    def serving(self) -> ForecasterSignatures:
        return ForecasterSignatures(self)

    def signatures(self, xla: bool = False) -> dict[str, Signature]:
        return self.serving.for_export()

    def forecast(self, past: pd.DataFrame) -> pd.DataFrame:
        """Return the `horizon` rows that follow the last of `past`, in its units."""
        past = self._frame(past)
        history = last_values(past, self.options.history, "the past")[None]
        times = following_times(past, self.options.horizon, self.step, "the past")
        values = self.serving.forecast_float64(history)["forecast"][0].numpy()
        return pd.DataFrame(values, times, past.columns)

    def inputs_of(self, x: Any) -> list[np.ndarray]:
        """Return the histories in an array [example, history, series], or a DataFrame's last."""
        history, series = self.options.history, len(self.series)
        if isinstance(x, pd.DataFrame):
            return [last_values(self._frame(x), history, "the past")]
        if isinstance(x, DATASETS) or np.shape(x)[1:] != (history, series):
            raise InputError(f"give a DataFrame, or an array [examples, {history}, {series}].")
        return list(np.asarray(x, np.float64))

    def predictions(self, inputs: list[Any]) -> np.ndarray:
        """Return [example, horizon, series]."""
        histories = {"history": np.array(inputs, np.float64)}
        return call_in_batches(lambda history: self.serving.forecast_float64(history), histories)[
            "forecast"
        ]

    def attention(self, past: pd.DataFrame) -> AttentionMaps:
        """Return the attention weights behind the forecast, which a notebook draws."""
        history = last_values(self._frame(past), self.options.history, "the past")[None]
        return AttentionMaps.from_signature(self.serving.attention_float64(history))

    def _frame(self, past: Any) -> pd.DataFrame:
        frame = _numbers(past)
        if lacking := [name for name in self.series if name not in frame.columns]:
            raise InputError(f"there is no column '{lacking[0]}', which this model was made for.")
        return frame[list(self.series)]

    # Saving.

    def description(self) -> dict[str, Any]:
        sides = {"encoder": self.encoder, "decoder": self.decoder}
        return {
            "task": self.TASK,
            "architecture": {name: describe_layer(side) for name, side in sides.items()},
            "labels": None,
            "series": list(self.series),
            **self._table_form(),
            "limits": self.options.model_dump(include={"history", "horizon"}),
        }

    def parts(self) -> dict[str, keras.Layer]:
        return {"encoder": self.encoder, "decoder": self.decoder}

    def get_config(self) -> dict[str, Any]:
        scales = {"mean": self.mean.tolist(), "deviation": self.deviation.tolist()}
        past = {"series": list(self.series), **self._table_form(), **scales}
        return super().get_config() | {"past": past}

    def _table_form(self) -> dict[str, Any]:
        step = self.step and dataclasses.asdict(self.step)
        return {"time": self.time, "step": step, "decimal_mark": self.decimal_mark}


def _numbers(past: Any) -> pd.DataFrame:
    frame = pd.DataFrame(past).rename(columns=str)
    frame.attrs = getattr(past, "attrs", {})
    if not isinstance(frame.index, pd.DatetimeIndex) and frame.index.dtype.kind != "i":
        raise InputError("index the rows by their times or numbers, as zoo.data.read_series does.")
    frame = frame.sort_index()
    check_steps(frame.index, "the past", [f"row {number}" for number in range(1, len(frame) + 1)])
    for name in frame.columns:
        if frame[name].dtype.kind not in "iuf" or not np.isfinite(frame[name]).all():
            raise InputError(f"the column '{name}' lacks a number in some row. Fill it in.")
    return frame


def _scales(past: Any) -> dict[str, Any]:
    frame = _numbers(past).astype(np.float64)
    varies = frame.max() > frame.min()
    deviation = frame.std(ddof=0).where(varies, 1.0)
    scales = {"mean": frame.mean(), "deviation": deviation}
    return {"series": frame.columns, **table_form(frame), **scales}
