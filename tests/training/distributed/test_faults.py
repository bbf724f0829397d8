"""Whatever stops a run, the same command goes on to the unbroken run's weights."""

import errno
import os
import re
import shutil
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import zoo
from training.loop import fitting
from training.loop.display import Display
from training.loop.signals import Signals

CHECKPOINTS = "runs/tiny/seed-1/checkpoints"


@pytest.mark.slow
def test_sigterm_saves_and_sigkill_loses_only_steps(start, finish, unbroken, tmp_path):
    first = start("train", tmp_path, SLOW="1")
    first.read_until("step 10,")
    with pytest.raises(zoo.InputError, match="in use by another run"):
        finish(tmp_path)
    first.terminate()
    status, _, said = first.result()
    assert (status, "Traceback" in said) == (128 + signal.SIGTERM, False)
    saved = re.search(r"saved at step (\d+)", said)[1]

    second = start("train", tmp_path, "--replicas", "2", SLOW="1")
    said = second.read_until("validation loss")
    assert f"resuming from step {saved}\n" in said
    assert "Replicas: 2." in said
    second.kill()
    second.wait()
    (tmp_path / CHECKPOINTS / ".latest.npz.x.zoo-draft").mkdir()
    (tmp_path / "runs/.mine").mkdir()
    assert_allclose(finish(tmp_path, **{"training.micro_batch_tokens": 40}), unbroken, atol=1e-4)
    assert [path.name for path in tmp_path.rglob(".*")] == [".mine"]


@pytest.fixture
def steps(monkeypatch):
    """The steps taken. Ctrl-C comes once, after step 26."""
    taken = []

    def step(display, progress, *rest):
        taken.append(progress.steps)
        if len(taken) == 26:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Display, "step", step)
    return taken


@pytest.mark.slow
def test_ctrl_c_loses_no_step_and_damage_falls_back(finish, unbroken, steps, tmp_path, caplog):
    with pytest.raises(KeyboardInterrupt):
        finish(tmp_path / "whole")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    latest = shutil.copytree(tmp_path / "whole", tmp_path / "damaged") / CHECKPOINTS / "latest.npz"
    content = bytearray(latest.read_bytes())
    content[content.index(b"NUMPY") + 200] ^= 1
    latest.write_bytes(content)

    assert_array_equal(finish(tmp_path / "whole"), unbroken)
    assert (steps, "damaged" in caplog.text) == ([*range(1, 61)], False)
    assert_array_equal(finish(tmp_path / "damaged"), unbroken)
    assert steps[60:] == [*range(21, 61)]
    assert "latest.npz is damaged, so training goes on from the checkpoint before" in caplog.text


@pytest.mark.slow
def test_a_full_disk_and_a_broken_off_validation_keep_the_run(
    finish, unbroken, tmp_path, monkeypatch
):
    savez, validation, calls = np.savez, fitting.validation, []

    def filling(path, *arrays, **named):
        if '"steps": 20' in named.get("progress", "") and len(calls) == 2:
            path.write_bytes(b"PK")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        savez(path, *arrays, **named)

    def interrupted(*arguments):
        def validate():
            calls.append(None)
            if len(calls) == 4:
                signal.raise_signal(signal.SIGINT)
            return real()

        real = validation(*arguments)
        return validate

    monkeypatch.setattr(np, "savez", filling)
    monkeypatch.setattr(fitting, "validation", interrupted)
    with pytest.raises(zoo.RunError, match=r"the disk is full .* checkpoint is kept"):
        finish(tmp_path)
    assert '"steps": 10' in str(np.load(tmp_path / CHECKPOINTS / "latest.npz")["progress"])
    with pytest.raises(KeyboardInterrupt):
        finish(tmp_path)
    assert_array_equal(finish(tmp_path), unbroken)
    assert len(calls) == 6 + 2 + 1  # Two were repeated, and the mean of the last two has its own.


def test_a_held_signal_reaches_the_users_own_handler_later():
    received = []
    before = signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    try:
        with Signals() as signals:
            signals.held = True
            signal.raise_signal(signal.SIGTERM)
            assert (received, signals.pending) == ([], signal.SIGTERM)
        assert received == [signal.SIGTERM]
    finally:
        signal.signal(signal.SIGTERM, before)
