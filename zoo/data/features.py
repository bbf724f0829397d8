"""Feature columns as one vector, by the same ops in training, in an export and in a baseline."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf
import tensorflow_text

from zoo.data.fields import Field
from zoo_io.features import FeatureColumn, feature_inputs

FARTHEST = 3.0  # how far a number counts beyond the outermost edges, in widths of their bins


def feature_fields(features: Sequence[FeatureColumn]) -> tuple[Field, ...]:
    """Return the fields that these columns add to an example."""
    return tuple(
        Field(feature.input, "number" if feature.is_number else "category", column=feature.column)
        for feature in features
    )


def example_features(features: Sequence[FeatureColumn], rows: int) -> dict[str, np.ndarray]:
    """Return inputs on which to check an export: a missing cell, and then known ones."""
    known = ([None, *(feature.categories or feature.edges)] for feature in features)
    return feature_inputs(features, [(cells * rows)[:rows] for cells in known])


def feature_specs(features: Sequence[FeatureColumn]) -> dict[str, tf.TensorSpec]:
    """Return the inputs that these columns add to a signature."""
    return {
        feature.input: tf.TensorSpec([None], tf.float32 if feature.is_number else tf.string)
        for feature in features
    }


def encode_features(
    features: Sequence[FeatureColumn], inputs: Mapping[str, tf.Tensor]
) -> tf.Tensor:
    """Return [batch, the sum of the columns' widths], with most entries between -1 and 1."""
    encoded = (
        (_encode_numbers if feature.is_number else _encode_categories)(
            feature, inputs[feature.input]
        )
        for feature in features
    )
    width = sum(feature.width for feature in features)
    return tf.ensure_shape(tf.concat(list(encoded), axis=1), [None, width])


def _encode_numbers(feature: FeatureColumn, values: tf.Tensor) -> tf.Tensor:
    """Say how far each bin is filled (Gorishniy et al. 2022), and whether the number is missing.

    A linear layer then fits any piecewise linear function, however skewed the numbers are.
    An empty bin is -1 and a full one 1, so that small numbers are learnt as fast as large ones.
    """
    values = tf.convert_to_tensor(values, tf.float32)[:, None]
    missing = tf.math.is_nan(values)
    if not feature.edges:
        return tf.cast(missing, tf.float32)
    edges = np.array(feature.edges, np.float32)
    lowest, highest = np.zeros_like(edges[1:]), np.ones_like(edges[1:])
    lowest[0], highest[-1] = -FARTHEST, 1 + FARTHEST
    values = tf.where(missing, np.median(edges), values)
    filled = tf.clip_by_value((values - edges[:-1]) / np.diff(edges), lowest, highest)
    return tf.concat([2 * filled - 1, tf.cast(missing, tf.float32)], axis=1)


def _encode_categories(feature: FeatureColumn, cells: tf.Tensor) -> tf.Tensor:
    """Mark the category, or the last entry for one that is missing or was rare in training."""

    if tf.is_tensor(cells) and cells.dtype.is_integer:  # ONNX and LiteRT get its place in the list.
        places = tf.where(cells < 0, feature.width - 1, cells)
        return tf.cast(tf.expand_dims(places, 1) == tf.range(feature.width), tf.float32)

    def keys(texts: tf.Tensor) -> tf.Tensor:
        folded = tensorflow_text.case_fold_utf8(texts)
        return tf.strings.strip(tf.strings.regex_replace(folded, r"[\s\pZ]+", " "))

    known = keys(tf.constant(feature.categories, tf.string))
    marked = tf.equal(keys(tf.convert_to_tensor(cells, tf.string))[:, None], known)
    other = ~tf.reduce_any(marked, axis=1, keepdims=True)
    return tf.cast(tf.concat([marked, other], axis=1), tf.float32)
