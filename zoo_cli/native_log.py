"""Hides what native libraries log, unless one of them crashes the process.

TensorFlow and SentencePiece write to descriptor 2 at any log level. After a crash no Python code
runs, so a small process of its own reads that descriptor: this file, run as a script.
"""

import collections
import faulthandler
import os
import re
import signal
import subprocess
import sys
from typing import IO

KEPT_LINES = 20
# The first line of Python's fault handler, or a fatal line in the format of Abseil's log.
CRASH = re.compile(rb"Fatal Python error|^F\d{4} ")


def hide_native_log() -> None:
    """Send descriptor 2 to the filter. Python's `sys.stderr` keeps the real one."""
    sys.stderr = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")
    read_end, write_end = os.pipe()
    subprocess.Popen(
        [sys.executable, "-I", "-S", __file__],
        stdin=read_end,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is not for it. It ends when the pipe is closed.
    )
    os.dup2(write_end, 2)
    os.close(read_end)
    os.close(write_end)
    faulthandler.enable(2)


def show_after_crash(log: IO[bytes], shown: IO[bytes]) -> None:
    """From the first sign of a crash, copy the log, beginning with the lines that led up to it."""
    kept: collections.deque[bytes] = collections.deque(maxlen=KEPT_LINES)
    has_crashed = False
    for line in log:
        kept.append(line)
        has_crashed = has_crashed or bool(CRASH.search(line))
        if has_crashed:
            shown.writelines(kept)
            shown.flush()
            kept.clear()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Slurm sends it to every process of a task.
    show_after_crash(sys.stdin.buffer, sys.stderr.buffer)
