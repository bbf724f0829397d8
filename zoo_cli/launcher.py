"""`--workers N`: the same command as N processes on this machine, which live and die together."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from typing import IO

SHARE = "ZOO_LOCAL_WORKER"  # "n/of", in a worker that was started here
LOST = 3  # the exit status when a worker or the disk has failed
ECHOES = (2, LOST)  # Of these, the chief tells.
GRACE_SECONDS = 60  # for the chief to save, once another worker has died


def cluster_variable() -> str | None:
    """Return the name of the variable that makes this process one of several workers, if any."""
    if config := os.environ.get("TF_CONFIG", "").strip():
        try:
            if sum(map(len, json.loads(config).get("cluster", {}).values())) > 1:
                return "TF_CONFIG"
        except (ValueError, AttributeError, TypeError):  # It was meant to describe a cluster.
            return "TF_CONFIG"
    return "SLURM_STEP_NUM_TASKS" if os.environ.get("SLURM_STEP_NUM_TASKS", "1") != "1" else None


def launch(count: int) -> int:
    """Returns the exit status. The chief has the terminal; the others speak only if they fail."""
    cluster = {"worker": free_addresses(count)}
    with contextlib.ExitStack() as stack:
        logs = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(count - 1)]
        workers = [_start(cluster, n, log) for n, log in enumerate([sys.stderr, *logs])]
        chief = workers[0]
        for worker in workers:
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        for kind in (signal.SIGINT, signal.SIGTERM):
            signal.signal(kind, lambda received, _: chief.send_signal(received))

        while chief.poll() is None and not any(worker.poll() for worker in workers):
            time.sleep(0.1)
        died = {n: status for n, one in enumerate(workers) if (status := one.poll())}
        if not _ends_within(chief, 5):
            chief.terminate()
            _ends_within(chief, GRACE_SECONDS)
        if died.get(0, 0) > 0 or died.get(0) in (-signal.SIGINT, -signal.SIGTERM):
            return _as_a_shell_says(died[0])
        causes = {number: status for number, status in died.items() if status not in ECHOES}
        for number, status in causes.items():
            _report(number, status, logs[number - 1] if number else None)
        return LOST if causes or chief.returncode is None else _as_a_shell_says(chief.returncode)


def _ends_within(worker: subprocess.Popen[bytes], seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        worker.wait(seconds)
    return worker.returncode is not None


def _as_a_shell_says(status: int) -> int:
    return 128 - status if status < 0 else status


def local_share() -> tuple[int, int] | None:
    """(n, of), if this process is a launcher's worker. It then ends when the launcher does."""
    if SHARE not in os.environ:
        return None
    threading.Thread(target=_exit_at_end_of_input, daemon=True).start()
    number, count = map(int, os.environ[SHARE].split("/"))
    if hasattr(os, "sched_getaffinity"):  # TensorFlow starts a thread for each core it may use.
        cores = sorted(os.sched_getaffinity(0))
        each = max(1, len(cores) // count)
        os.sched_setaffinity(0, cores[number * each % len(cores) :][:each])
    return number, count


def _exit_at_end_of_input() -> None:
    os.read(0, 1)
    os._exit(1)


def free_addresses(count: int) -> list[str]:
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{one.getsockname()[1]}" for one in held]


def _start(cluster: dict[str, list[str]], number: int, log: IO[str]) -> subprocess.Popen[bytes]:
    config = {"cluster": cluster, "task": {"type": "worker", "index": number}}
    own = {
        "TF_CONFIG": json.dumps(config),
        SHARE: f"{number}/{len(cluster['worker'])}",
        "no_grpc_proxy": "127.0.0.1",
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "zoo_cli", *sys.argv[1:]],  # -P: not the user's training.py
        env=os.environ | own,
        stdin=subprocess.PIPE,
        stderr=log,
        start_new_session=True,  # Ctrl-C reaches the launcher alone, which passes it on once.
    )


def _report(number: int, status: int, log: IO[str] | None) -> None:
    if log is not None:
        log.seek(0)
        sys.stderr.writelines(f"worker {number}: {line}" for line in log)
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else "failed"
    print(f"error: worker {number} {how}, so all were stopped.", file=sys.stderr)
