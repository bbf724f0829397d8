"""Reading a cluster from the environment."""

import json
import re
from pathlib import Path

import pytest
import yaml

from training.distributed.strategies import find_cluster
from zoo import InputError


def config(cluster, kind="worker", index=0):
    return json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})


def found():
    cluster = find_cluster()
    return cluster and (cluster.cluster_spec().as_dict(), cluster.task_type, cluster.task_id)


@pytest.mark.parametrize("text", ["", " {} ", config({"worker": ["a:1"]})])
def test_one_worker_is_no_cluster(monkeypatch, text):
    monkeypatch.setenv("TF_CONFIG", text)
    assert found() is None


def test_tf_config_may_have_a_chief(monkeypatch):
    cluster = {"chief": ["a:1"], "worker": ["b:1", "[::1]:2"]}
    monkeypatch.setenv("TF_CONFIG", config(cluster, index="1"))
    assert found() == (cluster, "worker", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{'cluster': {}}", "TF_CONFIG: Invalid JSON"),
        ("[]", "TF_CONFIG: Input should be an object"),
        ('{"cluster": {"worker": ["a:1", "b:1"]}}', "TF_CONFIG.task: Field required"),
        (config({"worker": ["a:1", "b:1"]}, index=2), "has no worker 2"),
        (config({"worker": ["a:1", "b:1"]}, "chief"), "has no chief 0"),
        (config({"worker": ["a:1", "b"]}), "worker.1: 'b' is not HOST:PORT"),
        (config({"worker": ["a:1", "b:70000"]}), "port of b:70000"),
        (config({"worker": ["a:1", "a:1"]}), "a:1 is given twice"),
        (config({"worker": "a:1"}), "worker: Input should be a valid array"),
        (config({"worker": ["a:1"], "ps": ["b:1"]}), "ps: Input should be 'chief' or 'worker'"),
        (config({"chief": ["a:1", "b:1"]}, "chief"), "more than one chief"),
    ],
)
def test_a_malformed_tf_config_is_named(monkeypatch, text, message):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(InputError, match=re.escape(message)):
        find_cluster()


@pytest.mark.slow
def test_a_malformed_tf_config_exits_2(start, tmp_path):
    status, out, said = start("compare", tmp_path, TF_CONFIG="{").result()
    assert (status, out, said.count("\n")) == (2, "", 1)


def test_slurms_ranks_follow_its_list_of_hosts_and_need_no_gpu(monkeypatch):
    slurm = dict(JOB_ID=4007, STEP_NUM_TASKS=3, STEP_NODELIST="n[9-10]", STEP_TASKS_PER_NODE="2,1")
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    with pytest.raises(InputError, match="SLURM_PROCID not found"):
        find_cluster()
    monkeypatch.setenv("SLURM_PROCID", "2")
    assert found() == ({"worker": ["n9:20070", "n9:20071", "n10:20070"]}, "worker", 2)


def test_the_manuals_kubernetes_job_describes_its_own_pods(monkeypatch):
    page = (Path(__file__).parents[3] / "docs/guides/distributed.md").read_text()
    service, job = yaml.safe_load_all(re.search(r"```yaml\n(apiV.*?)```", page, re.DOTALL)[1])
    (container,) = job["spec"]["template"]["spec"]["containers"]
    (text,) = (one["value"] for one in container["env"] if one["name"] == "TF_CONFIG")
    monkeypatch.setenv("TF_CONFIG", text.replace("$(INDEX)", "1"))
    name, domain = job["metadata"]["name"], service["metadata"]["name"]
    pods = [f"{name}-{index}.{domain}:2222" for index in range(job["spec"]["completions"])]
    assert found() == ({"worker": pods}, "worker", 1)
