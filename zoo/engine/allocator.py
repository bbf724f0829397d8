"""Undoing what a strategy does to the process's memory allocator."""

import ctypes
import sys
from typing import Any

import keras

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3  # of glibc's malloc.h
LARGEST_REUSED = 32 << 20  # bytes: glibc's own limit


class ReuseMemory(keras.callbacks.Callback):
    """Lets each step have the memory that the last one freed.

    A strategy's iterator runs `GeneratorDataset`, whose `ApplyPython311MemoryPatch` tells glibc to
    map every block of 128 KB or more afresh. Each step then faults in all its tensors page by page.
    """

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch == 0 and sys.platform == "linux":  # The iterator has been made by now.
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
            mallopt(M_TRIM_THRESHOLD, 8 * LARGEST_REUSED)
            mallopt(M_TOP_PAD, 2 * LARGEST_REUSED)  # A thread's empty heap is then kept, too.
