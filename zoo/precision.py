"""The number type that models compute in. Weights are float32 whatever it is."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import keras
import tensorflow as tf


def has_bfloat16() -> bool:
    """Return whether this machine multiplies bfloat16 in hardware; emulated, it is far slower."""
    if gpus := tf.config.list_physical_devices("GPU"):
        details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
        return all(gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in details)
    cpuinfo = Path("/proc/cpuinfo")
    flags = cpuinfo.read_text().split() if cpuinfo.exists() else []
    return "avx512_bf16" in flags or "amx_bf16" in flags


@contextlib.contextmanager
def computing_in(precision: str) -> Iterator[None]:
    """Layers made in this block compute in `float32`, `bfloat16`, or the faster one: `auto`."""
    mixed = precision == "bfloat16" or (precision == "auto" and has_bfloat16())
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16" if mixed else "float32")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
