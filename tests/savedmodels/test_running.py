"""Timing an export as `zoo predict` would run it."""

import pytest

from savedmodels import systems
from savedmodels.running import run_system
from savedmodels.tasks.registry import SCORING
from zoo_io.exports import kernels


@pytest.mark.slow
def test_an_export_is_timed_apart_if_this_process_has_other_settings(stored_export, monkeypatch):
    system = systems.System(name="tf-idf", savedmodel=stored_export())
    test = systems.TestSet.of("test", [(f"a day {number}", "busy") for number in range(130)])
    monkeypatch.delenv("TF_NUM_INTRAOP_THREADS", raising=False)
    (apart,) = run_system(system, [test], SCORING["classify"])
    for name, value in kernels.settings_for([system.savedmodel]).items():
        monkeypatch.setenv(name, value)
    (here,) = run_system(system, [test], SCORING["classify"])
    assert apart.lines == here.lines
    assert apart.memory_mb and apart.latency_ms and here.latency_ms and here.memory_mb is None
