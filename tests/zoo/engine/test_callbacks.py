"""Each of Keras's stock callbacks has its effect, after a plain `compile()`."""

import csv
import http.server
import importlib.util
import json
import threading
import urllib.parse

import keras
import numpy as np
import pytest
from keras import callbacks
from numpy.testing import assert_allclose
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import zoo

pytestmark = pytest.mark.slow


class Rates(callbacks.Callback):
    """Notes the rate that each step has used."""

    def on_train_begin(self, logs=None):
        self.used = []

    def on_train_batch_end(self, batch, logs=None):
        self.used.append(float(self.model.optimizer.learning_rate))


@pytest.fixture
def model(new_classifier):
    model = new_classifier()
    model.compile()
    return model


@pytest.fixture
def fit(model, colours):
    def run(*given, epochs=3, on=model, **settings):
        settings = dict(batch_size=10, verbose=0) | settings
        return on.fit(*colours, epochs=epochs, callbacks=list(given), **settings)

    return run


def test_every_stock_callback_is_tested_here():
    stock = {name for name in dir(callbacks) if name[0].isupper()} - {"Callback", "CallbackList"}
    with open(__file__) as file:  # noqa: PTH123
        source = file.read()
    assert {name for name in stock if f"callbacks.{name}(" not in source} == set()


def test_a_scheduler_takes_over_from_the_default_schedule_at_its_highest_rate(
    model, fit, weights_of
):
    rates = Rates()
    fit(rates)
    assert len(set(rates.used)) > 3
    fit(callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2), rates)
    assert_allclose(rates.used, np.repeat([0.0025, 0.00125, 0.000625], 2), rtol=1e-6)
    before = weights_of(model)
    fit(callbacks.LearningRateScheduler(lambda epoch: 0.0))
    assert_allclose(weights_of(model), before)


def test_a_plateau_lowers_the_rate_that_is_used_and_logged(model, fit):
    rates = Rates()
    plateau = callbacks.ReduceLROnPlateau("val_accuracy", 0.5, patience=1, min_delta=9)
    history = fit(plateau, rates, epochs=4, validation_split=0.5).history
    assert_allclose(rates.used, [0.005, 0.005, 0.0025, 0.00125], rtol=1e-6)
    assert_allclose(history["learning_rate"], rates.used)
    assert model.schedule is None


def test_a_rate_that_is_set_by_hand_stays_also_after_loading(model, fit, tmp_path):
    rates = Rates()
    fit()
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.schedule == zoo.Schedule()
    loaded.optimizer.learning_rate = 0.125
    fit(rates, on=loaded)
    assert set(rates.used) == {0.125}

    def set_rate(epoch, logs):
        model.optimizer.learning_rate = 0.25

    fit(callbacks.LambdaCallback(on_epoch_end=set_rate), rates)
    assert rates.used[1] <= 0.005 and set(rates.used[2:]) == {0.25}


def test_a_scheduler_beside_a_given_schedule_is_refused(model, fit):
    model.compile(schedule=zoo.Schedule(kind="constant"))
    with pytest.raises(zoo.InputError, match="Leave out one"):
        fit(callbacks.LearningRateScheduler(lambda epoch: 0.1))


def test_a_scheduler_also_sets_the_rate_of_a_discriminator():
    model = zoo.ImageGenerator((8, 8, 1), width=8)
    model.compile(run_eagerly=True)
    scheduler = callbacks.LearningRateScheduler(lambda epoch: 0.125)
    model.fit(np.zeros([2, 8, 8, 1], np.uint8), callbacks=[scheduler], verbose=0)
    assert float(model.discriminator_optimizer.learning_rate) == 0.25


def test_early_stopping_checkpoints_and_loggers(model, fit, colours, weights_of, tmp_path, capsys):
    posted = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"])).decode()
            posted.append(json.loads(urllib.parse.parse_qs(form)["data"][0]))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        history = callbacks.History()
        fit(
            callbacks.EarlyStopping("val_accuracy", 9, patience=2, restore_best_weights=True),
            callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras", "val_accuracy"),
            callbacks.CSVLogger(tmp_path / "log.csv"),
            callbacks.TensorBoard(tmp_path / "board", histogram_freq=1, update_freq="batch"),
            callbacks.RemoteMonitor(f"http://127.0.0.1:{server.server_port}"),
            callbacks.ProgbarLogger(),
            history,
            epochs=9,
            validation_data=colours,
            verbose=2,
        )
        server.shutdown()

    losses = history.history["val_loss"]
    assert history.epoch == [0, 1, 2]
    first, last = (keras.saving.load_model(tmp_path / f"{epoch}.keras") for epoch in (1, 3))
    assert_allclose(weights_of(model), weights_of(first))
    assert not np.allclose(weights_of(model), weights_of(last))
    rows = csv.DictReader((tmp_path / "log.csv").read_text().splitlines())
    assert [float(row["val_loss"]) for row in rows] == pytest.approx(losses)
    assert [logs["val_loss"] for logs in posted] == pytest.approx(losses)
    tags = EventAccumulator(str(tmp_path / "board/train")).Reload().Tags()["tensors"]
    assert {"epoch_accuracy", "batch_loss", "epoch_learning_rate"} <= set(tags)
    assert any("kernel" in tag for tag in tags)
    assert "val_accuracy" in capsys.readouterr().out


def test_a_backup_resumes_to_the_weights_of_an_unbroken_fit(
    model, fit, new_classifier, weights_of, tmp_path
):
    def crash(epoch, logs):
        if epoch == 2:
            raise KeyboardInterrupt

    fit(shuffle=False)
    broken, resumed = new_classifier(), new_classifier()
    broken.compile()
    resumed.compile()
    with pytest.raises(KeyboardInterrupt):
        crashing = callbacks.LambdaCallback(on_epoch_begin=crash)
        fit(callbacks.BackupAndRestore(str(tmp_path / "b")), crashing, on=broken, shuffle=False)
    history = fit(callbacks.BackupAndRestore(str(tmp_path / "b")), on=resumed, shuffle=False)
    assert history.epoch == [2]
    assert_allclose(weights_of(resumed), weights_of(model), atol=1e-6)


def test_a_loss_that_is_no_number_ends_training(model, fit):
    model.head.bias.assign([np.nan] * 3)
    assert fit(callbacks.TerminateOnNaN()).epoch == [0]


def test_validation_sees_the_averaged_weights(model, fit, colours):
    model.compile(keras.optimizers.SGD(0.5, use_ema=True, ema_momentum=0.9))
    history = fit(callbacks.SwapEMAWeights(), validation_data=colours).history
    # `fit` ends by putting the averages in place.
    assert history["val_loss"][-1] == pytest.approx(model.evaluate(*colours, verbose=0)[0], 1e-4)


def test_orbax_is_refused_by_keras_itself_without_its_package(tmp_path):
    assert importlib.util.find_spec("orbax") is None
    with pytest.raises(ImportError, match="orbax"):
        callbacks.OrbaxCheckpoint(str(tmp_path))
