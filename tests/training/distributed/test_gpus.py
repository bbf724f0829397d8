"""How GPUs are found, shared and set up. TensorFlow's and the driver's answers are mocked."""

import importlib.metadata
import logging
import os
import subprocess
from unittest import mock

import pytest
import tensorflow as tf
from tensorflow.python.framework.config import disable_op_determinism, is_op_determinism_enabled

import training
from training import runner
from training.distributed import devices, strategies
from training.loop.job import ComparisonJob
from zoo import InputError, RunError

choose_strategy = strategies.choose_strategy.__wrapped__  # without its cache
LISTING = "GPU 0: NVIDIA H100 (UUID: GPU-1)\nGPU 1: NVIDIA H100 (UUID: GPU-2)\n"


@pytest.fixture
def machine(monkeypatch):
    """Give TensorFlow some GPUs. Return the list of those that it leaves visible."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "CUDA", "TF_FORCE"))}
    monkeypatch.setattr(os, "environ", kept)

    def install(count):
        gpus = [tf.config.PhysicalDevice(f"GPU:{index}", "GPU") for index in range(count)]
        visible = list(gpus)

        def show_only(chosen, kind):
            visible[:] = chosen

        monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: gpus)
        monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: list(visible))
        monkeypatch.setattr(tf.config, "set_visible_devices", show_only)
        details = {"device_name": "NVIDIA H100"}
        monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: details)
        return visible

    return install


@pytest.fixture
def driver(machine, monkeypatch):
    """Where TensorFlow sees no GPU, set what nvidia-smi says and which packages are missing."""

    def install(listing, missing):
        def version(name):
            if name.startswith(missing):
                raise importlib.metadata.PackageNotFoundError(name)

        machine(0)
        monkeypatch.setattr(subprocess, "run", lambda *_, **__: mock.Mock(stdout=listing))
        monkeypatch.setattr(importlib.metadata, "version", version)

    return install


@pytest.mark.parametrize("missing", ["nvidia", "nvidia-cuda-nvcc"])
def test_a_gpu_without_cuda_gets_the_remedy_and_the_cpu_trains(driver, caplog, missing):
    driver(LISTING, missing)
    assert choose_strategy() is tf.distribute.get_strategy()
    assert "has a GPU (NVIDIA H100)" in caplog.text and "'.[gpu]'" in caplog.text


@pytest.mark.parametrize(
    "listing", [LISTING, "Failed to initialize NVML: Driver/library version mismatch\n"]
)
def test_an_unusable_gpu_stops_training_if_the_extra_is_installed(driver, caplog, listing):
    driver(listing, missing=())
    with pytest.raises(RunError, match="TensorFlow cannot use it"):
        choose_strategy()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    assert choose_strategy() is tf.distribute.get_strategy()
    assert not caplog.text


def test_the_extra_is_harmless_without_a_gpu(driver, caplog):
    driver("No devices found.\n", missing=())
    assert choose_strategy() is tf.distribute.get_strategy()
    assert not caplog.text


@pytest.fixture
def slurm_task(machine, monkeypatch):
    """Join a mocked cluster as the second of two tasks on a node with 8 GPUs."""
    joined = mock.Mock()
    monkeypatch.setattr(tf.distribute, "MultiWorkerMirroredStrategy", joined)
    monkeypatch.setattr(strategies, "context", mock.Mock())
    monkeypatch.setattr(devices, "_gpu_by_driver", lambda: None)

    def join(gpus, **variables):
        usual = dict(STEP_NUM_TASKS=4, STEP_NODELIST="n[1-2]", STEP_TASKS_PER_NODE="2(x2)")
        usual |= dict(PROCID=3, NODEID=1, LOCALID=1, GPUS_ON_NODE=8)
        os.environ |= {f"SLURM_{name}": str(value) for name, value in (usual | variables).items()}
        visible = machine(gpus)
        choose_strategy()
        return [int(gpu.name[4:]) for gpu in visible], *joined.call_args.args

    return join


@pytest.mark.parametrize(
    ("seen", "variables", "used"),
    [
        (8, {}, [4, 5, 6, 7]),
        (8, {"GPUS_PER_TASK": 4, "GPU_BIND": "none"}, [4, 5, 6, 7]),
        (4, {"GPUS_PER_TASK": 4, "GPUS_ON_NODE": 4}, [0, 1, 2, 3]),
        (4, {"TRES_BIND": "gres/gpu:per_task:4", "GPUS_ON_NODE": 4}, [0, 1, 2, 3]),
        (1, {}, [0]),
    ],
)
def test_slurm_s_tasks_share_out_a_node_s_gpus_and_ask_for_nccl(slurm_task, seen, variables, used):
    gpus, cluster, options = slurm_task(seen, **variables)
    assert gpus == used
    assert cluster.num_accelerators() == {"GPU": len(used)}
    assert options.implementation.name == "NCCL"
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"


def test_cpu_workers_do_not_ask_for_nccl(slurm_task):
    assert slurm_task(0, GPUS_ON_NODE=0)[2].implementation.name == "AUTO"


def test_two_tasks_are_not_put_on_one_gpu(slurm_task):
    with pytest.raises(InputError, match="each worker needs its own"):
        slurm_task(1, GPUS_ON_NODE=1)


def test_the_devices_are_named(machine):
    machine(8)
    strategy = mock.Mock(num_replicas_in_sync=8)
    assert devices.describe_devices(strategy, 1) == "8 GPUs (NVIDIA H100)"
    assert devices.describe_devices(strategy, 2) == "2 workers, the chief with 4 GPUs (NVIDIA H100)"


def test_ops_are_deterministic_in_training_only(
    machine, monkeypatch, recipe_file, tmp_path, caplog
):
    seen = {}

    def spy(owner, name):
        def note(*_, **__):
            seen[name] = is_op_determinism_enabled()
            return []

        monkeypatch.setattr(owner, name, note)

    spy(ComparisonJob, "train_model")
    spy(runner, "score_systems")
    monkeypatch.setattr(runner, "write_cards", lambda *_: None)
    machine(1)
    with caplog.at_level(logging.INFO, "training"):
        training.compare(recipe_file, tmp_path, strategy=tf.distribute.get_strategy())
    assert seen == {"train_model": True, "score_systems": False}
    assert "Devices: 1 GPU (NVIDIA H100)" in caplog.text


@pytest.mark.parametrize("was_on", [False, True])
def test_the_user_s_determinism_is_restored_after_an_error(machine, request, was_on):
    machine(1)
    request.addfinalizer(disable_op_determinism)
    if was_on:
        tf.config.experimental.enable_op_determinism()
    with pytest.raises(KeyboardInterrupt), devices.deterministic_on_gpus():
        raise KeyboardInterrupt
    assert is_op_determinism_enabled() == was_on
