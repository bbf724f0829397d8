"""Keras's arguments on raw data, under any strategy. Each worker runs this as a script."""

import json
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import zoo


def fit_on_raw_data(strategy, path):
    """Write the logs, the weights and the predictions, as one list of numbers."""
    texts = ["a " * (1 + number % 4) + "bc"[number % 3 == 0] for number in range(13)]
    labels = [text[-1] for text in texts]
    with strategy.scope():
        encoder = zoo.TransformerEncoder(layers=1, width=8, heads=2, feed_forward=8, dropout=0)
        model = zoo.Classifier(encoder, zoo.text.learn_words(texts), "bc")
        model.dropout.rate, model.head.kernel.regularizer = 0.0, keras.regularizers.L2(0.1)
        metrics = ["accuracy", keras.metrics.F1Score("macro")]
        model.compile(keras.optimizers.SGD(0.1), metrics=metrics)
    random = np.random.default_rng(0)
    model.set_weights([random.normal(0, 0.5, weight.shape) for weight in model.weights])
    stopping = keras.callbacks.EarlyStopping("val_accuracy", min_delta=9, patience=1)
    saving = keras.callbacks.ModelCheckpoint(Path(path).with_suffix(".keras"))
    settings = dict(batch_size=4, callbacks=[stopping, saving], epochs=5, verbose=0)
    listed = model.fit(texts, labels, sample_weight=range(13), validation_split=0.3, **settings)
    stream = tf.data.Dataset.from_tensor_slices((texts, labels, np.ones(13)))
    streamed = model.fit(stream, validation_data=stream, **settings)
    found = [
        *listed.history.values(),
        *streamed.history.values(),
        model.train_on_batch(texts[:3], labels[:3], class_weight={"c": 3}),
        model.predict(texts, verbose=0),
        *model.get_weights(),
    ]
    Path(path).write_text(json.dumps(np.concatenate([*map(np.ravel, found)]).tolist()))
