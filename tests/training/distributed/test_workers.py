"""The command as several processes."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from zoo_cli.launcher import free_addresses


def children(command):
    return [*map(int, Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split())]


@pytest.mark.slow
def test_a_dead_worker_stops_all_and_the_same_command_finishes_and_extends(start, tmp_path):
    """The budget is in minutes: workers that disagreed on the last step would hang."""
    flags = "--workers", "2", "--set", "budget.minutes=0.06"
    launcher = start("compare", tmp_path, *flags, SLOW="1")
    launcher.read_until("validation loss")
    launcher.read_until("validation loss")
    _, chief, other = children(launcher)  # The first filters the native log.
    os.kill(other, signal.SIGKILL)
    status, out, said = launcher.result()
    assert (status, out) == (3, "")
    assert "worker 1 was killed by SIGKILL, so all were stopped" in said
    assert not Path(f"/proc/{chief}").exists()

    status, out, said = start("compare", tmp_path, *flags).result()
    assert (status, out.count("Report:"), said.count("resuming from step")) == (0, 1, 1)
    (row,) = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert row["status"] == "ok"
    assert row["train_seconds"] >= 3.6

    status, _, said = start("train", tmp_path, *flags[:-1], "budget.minutes=0.08").result()
    summary = json.loads((tmp_path / "runs/tiny/seed-1/summary.json").read_text())
    assert (status, said.count(f"extending from step {row['steps']},")) == (0, 1)
    assert summary["extended_from"] == "0.06 minutes" and summary["seconds"] >= 4.8


@pytest.fixture
def hosts(needs):
    """Two network namespaces with a cable between them, and a function that runs `ip`."""
    needs(shutil.which("ip") and os.geteuid() == 0, "needs root and iproute2, for `ip netns`")
    names = [f"zoo-test-{os.getpid()}-{number}" for number in (0, 1)]

    def ip(line):
        subprocess.run(["ip", *line.split()], check=True)

    try:
        for name in names:
            ip(f"netns add {name}")
        ip(f"link add cable netns {names[0]} type veth peer name cable netns {names[1]}")
        for number, name in enumerate(names, 1):
            ip(f"-n {name} address add 10.0.0.{number}/24 dev cable")
            ip(f"-n {name} link set cable up")
            ip(f"-n {name} link set lo up")
        yield names, ip
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


@pytest.mark.slow
def test_a_worker_that_is_cut_off_ends_both_and_one_resumes(
    hosts, start, finish, unbroken, tmp_path
):
    (names, ip), addresses = hosts, ["10.0.0.1:2222", "10.0.0.2:2222"]
    workers = [
        start(
            "train",
            tmp_path / str(number),
            "--worker-timeout=15",
            worker=(number, addresses),
            within=["ip", "netns", "exec", name],
            SLOW="1",
        )
        for number, name in enumerate(names)
    ]
    workers[0].read_until("step 20,")
    ip(f"-n {names[1]} link set cable down")
    for status, out, said in (worker.result() for worker in workers):
        assert (status, out, "Traceback" in said) == (3, "", False)
        assert "error: a worker was lost" in said
    assert not (tmp_path / "1").exists()
    assert (tmp_path / "0/runs/tiny/seed-1/checkpoints/latest.npz").exists()
    assert_allclose(finish(tmp_path / "0"), unbroken, atol=1e-4)


@pytest.mark.slow
def test_a_worker_that_never_arrives_ends_the_other(start, tmp_path):
    lonely = [
        start("train", tmp_path, "--worker-timeout=5", worker=(number, free_addresses(2)))
        for number in (0, 1)
    ]
    for status, _, said in (worker.result() for worker in lonely):
        assert (status, said.count("\n")) == (3, 1)
        assert "did not arrive within --worker-timeout" in said
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_workers_that_differ_exit_2_before_training(start, tmp_path):
    addresses = free_addresses(2)
    chief, other = (
        start("train", tmp_path, f"--set=budget.steps={5 + number}", worker=(number, addresses))
        for number in (0, 1)
    )
    (status, _, _), (others_status, _, said) = chief.result(), other.result()
    assert (status, others_status) == (2, 2)
    assert "differs from the chief in `models.tiny.budget.steps`" in said
    assert not list(tmp_path.iterdir())
