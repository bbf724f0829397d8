"""The GPUs of this machine: whether they are usable, which are this worker's, and their setup."""

import contextlib
import importlib.metadata
import logging
import os
import re
import subprocess
from collections.abc import Iterator

import tensorflow as tf

from training.distributed.private_apis import disable_op_determinism, is_op_determinism_enabled
from zoo_io.errors import InputError, RunError
from zoo_io.exports.kernels import usable_cores
from zoo_io.wording import counted

NO_GPUS = ("", "-1", "NoDevFiles")  # values of CUDA_VISIBLE_DEVICES; the last is Slurm's

log = logging.getLogger(__name__)


def choose_devices(replicas: int | None, number: int, sharing: int) -> list[str]:
    """Return the devices of worker `number`, among `sharing` workers that see the same GPUs."""
    if not tf.config.list_physical_devices("GPU"):
        _report_unusable_gpu()
        return _split_cpu(replicas or 1)
    # Unlike `set_memory_growth`, this is no error in a process that has used a GPU already.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    gpus = tf.config.get_visible_devices("GPU")
    each = replicas or len(gpus) // sharing
    if not 0 < each * sharing <= len(gpus):
        raise InputError(
            f"there are {len(gpus)} GPUs, and each replica of each worker needs its own. Lower "
            "--replicas, --workers or Slurm's tasks, or set CUDA_VISIBLE_DEVICES= to use none."
        )
    if each < len(gpus):
        tf.config.set_visible_devices(gpus[number * each :][:each], "GPU")
    return [f"GPU:{index}" for index in range(each)]


def _split_cpu(replicas: int) -> list[str]:
    if replicas > 1:
        parts = [tf.config.LogicalDeviceConfiguration()] * replicas
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
    return [f"CPU:{index}" for index in range(replicas)]


def _report_unusable_gpu() -> None:
    """Warn of a GPU that TensorFlow does not see. Stop if the user has installed CUDA for it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in NO_GPUS or not (gpu := _gpu_by_driver()):
        return
    if _has_gpu_extra():
        raise RunError(
            f"this machine has a GPU ({gpu}), but TensorFlow cannot use it. Check the driver with "
            "nvidia-smi; --debug shows TensorFlow's reason. To train on the CPU, set "
            "CUDA_VISIBLE_DEVICES= (empty)."
        )
    log.warning(
        f"this machine has a GPU ({gpu}), but TensorFlow lacks the CUDA libraries for it and will "
        "train on the CPU. To use the GPU, install attention-zoo with: pip install '.[gpu]'"
    )


def _gpu_by_driver() -> str | None:
    """Return the first GPU's name by NVIDIA's driver, or its complaint after a half-done update."""
    try:
        answer = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(r"^GPU \d+: (.*?) \(UUID|(Driver/library version mismatch)", answer.stdout)
    return (found[1] or found[2]) if found else None


def _has_gpu_extra() -> bool:
    """Return whether all of `tensorflow[and-cuda]` is installed. PyTorch brings only a part."""
    try:
        for requirement in importlib.metadata.requires("tensorflow") or ():
            if "and-cuda" in requirement:
                importlib.metadata.version(re.split(r"[^\w.-]", requirement)[0])
    except importlib.metadata.PackageNotFoundError:
        return False
    return True


def describe_devices(strategy: tf.distribute.Strategy, workers: int) -> str:
    """Say what a strategy trains on, as in `8 GPUs (NVIDIA H100)`."""
    replicas = strategy.num_replicas_in_sync // workers
    if gpus := tf.config.get_visible_devices("GPU")[:replicas]:
        details = map(tf.config.experimental.get_device_details, gpus)
        names = dict.fromkeys(found.get("device_name", "unnamed") for found in details)
        devices = f"{counted(len(gpus), 'GPUs')} ({', '.join(names)})"
    else:
        devices = counted(usable_cores(), "CPU cores")
        devices += f" in {replicas} replicas" if replicas > 1 else ""
    return devices if workers == 1 else f"{workers} workers, the chief with {devices}"


@contextlib.contextmanager
def deterministic_on_gpus() -> Iterator[None]:
    """Make a GPU's ops deterministic within this block, so that a resumed run equals a whole one.

    The setting is the whole process's and moves some ops to the CPU, so it is restored afterwards.
    """
    if is_op_determinism_enabled() or not tf.config.get_visible_devices("GPU"):
        yield
        return
    tf.config.experimental.enable_op_determinism()
    try:
        yield
    finally:
        disable_op_determinism()
