"""Choosing the `tf.distribute` strategy, and joining a cluster."""

import functools
import os
from typing import Annotated, Literal, Self, TypeAlias

import pydantic
import tensorflow as tf
from tensorflow.compiler.xla.tsl.protobuf.coordination_config_pb2 import CoordinatedJob

from training.distributed.devices import choose_devices
from training.distributed.private_apis import context, expand_hostlist, expand_tasks_per_node
from training.distributed.workers import losing_workers
from zoo_io.errors import InputError

resolvers = tf.distribute.cluster_resolver
Cluster: TypeAlias = tf.distribute.cluster_resolver.ClusterResolver

TIMEOUT = 60
# With these options of srun, each task sees only the GPUs that Slurm has bound it to.
GPUS_BY_TASK = ("SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU")
EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'

ClusterRole = Literal["chief", "worker"]
Address = Annotated[str, pydantic.Field(pattern=r"^[^\s/]+:\d{1,5}$")]


class TFConfig(pydantic.BaseModel):
    """TensorFlow checks little of it, and waits for ever on a cluster that cannot form."""

    class Task(pydantic.BaseModel):
        type: ClusterRole
        index: pydantic.NonNegativeInt

    cluster: dict[ClusterRole, Annotated[list[Address], pydantic.Field(min_length=1)]]
    task: Task

    @pydantic.model_validator(mode="after")
    def _a_possible_cluster(self) -> Self:
        addresses = [address for job in self.cluster.values() for address in job]
        if self.task.index >= len(self.cluster.get(self.task.type, [])):
            raise ValueError(f"the cluster has no {self.task.type} {self.task.index}")
        if len(self.cluster.get("chief", [])) > 1:
            raise ValueError("there is more than one chief")
        for address in addresses:
            if addresses.count(address) > 1:
                raise ValueError(f"{address} is given twice")
            if not 0 < int(address.rpartition(":")[2]) < 2**16:
                raise ValueError(f"the port of {address} is not from 1 to 65535")
        return self


@functools.cache  # TensorFlow mixes up the collectives of two strategies in one process.
def choose_strategy(
    replicas: int | None = None,
    timeout: int = TIMEOUT,
    alone: bool = False,
    share: tuple[int, int] | None = None,
) -> tf.distribute.Strategy:
    """For every GPU, on each host of the cluster that the environment describes, if not `alone`.

    It must come before TensorFlow's first operation, unless one device is all there is.
    `share` is (n, of) for the nth of several workers on this host; by default Slurm tells it.
    """
    cluster = None if alone else find_cluster()
    devices = choose_devices(replicas, *(share or (_slurm_share() if cluster else (0, 1))))
    if cluster is not None:
        return _join(cluster, devices, timeout)
    if len(devices) == 1:
        return tf.distribute.get_strategy()
    on_cpu = devices[0].startswith("CPU")
    return tf.distribute.MirroredStrategy(
        devices, tf.distribute.ReductionToOneDevice() if on_cpu else None
    )


def find_cluster() -> Cluster | None:
    """From `TF_CONFIG`, or else from Slurm's variables; none if there is only one worker."""
    if os.environ.get("TF_CONFIG", "").strip() not in ("", "{}"):
        cluster = _from_tf_config()
    elif os.environ.get("SLURM_STEP_NUM_TASKS", "1") != "1":
        cluster = _from_slurm()
    else:
        return None
    return cluster if sum(map(len, cluster.cluster_spec().as_dict().values())) > 1 else None


def _from_tf_config() -> Cluster:
    try:
        TFConfig.model_validate_json(os.environ["TF_CONFIG"])
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(["TF_CONFIG", *(str(part) for part in fault["loc"] if part != "[key]")])
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "string_pattern_mismatch":
            cause = f"{fault['input']!r} is not HOST:PORT"
        raise InputError(f"{key}: {cause}. Unset it, or write it as {EXAMPLE}.") from None
    return resolvers.TFConfigClusterResolver()


def _from_slurm() -> Cluster:
    try:
        # The resolver fails without GPUs, so it is told of one for each task. It assigns none.
        slurm = resolvers.SlurmClusterResolver(
            port_base=20_000 + int(os.environ.get("SLURM_JOB_ID", "0")) % 1000 * 10,
            gpus_per_node=int(os.environ["SLURM_STEP_NUM_TASKS"]),
            gpus_per_task=1,
            auto_set_gpu=False,
        )
        addresses = slurm.cluster_spec().job_tasks("worker")
        if slurm.task_id is None:
            raise ValueError("SLURM_PROCID is not among the tasks")
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"Slurm's variables describe no cluster ({error}). Start the command with srun, or "
            "train alone with --workers 1."
        ) from error
    # The resolver sorts node10 before node9, but Slurm gives ranks in the order of its list.
    hosts = expand_hostlist(os.environ["SLURM_STEP_NODELIST"])
    addresses.sort(key=lambda address: hosts.index(address.rpartition(":")[0]))
    spec = tf.train.ClusterSpec({"worker": addresses})
    return resolvers.SimpleClusterResolver(spec, task_type="worker", task_id=slurm.task_id)


def _slurm_share() -> tuple[int, int]:
    """Return (n, of) for the nth of several Slurm tasks that see the same GPUs, or else (0, 1)."""
    binding = os.environ.get("SLURM_TRES_BIND") or os.environ.get("SLURM_GPU_BIND")
    is_bound = "none" not in binding if binding else any(map(os.environ.get, GPUS_BY_TASK))
    on_node = int(os.environ.get("SLURM_GPUS_ON_NODE", "0"))
    # A task that sees fewer GPUs than its node has was given its own, perhaps by a wrapper script.
    if is_bound or len(tf.config.list_physical_devices("GPU")) < on_node:
        return 0, 1
    tasks = expand_tasks_per_node(os.environ.get("SLURM_STEP_TASKS_PER_NODE", "1"))
    node, number = (int(os.environ.get(f"SLURM_{name}", "0")) for name in ("NODEID", "LOCALID"))
    return number, tasks[node]


def _join(cluster: Cluster, devices: list[str], timeout: int) -> tf.distribute.Strategy:
    spec = cluster.cluster_spec()
    if devices[0].startswith("CPU") and len(devices) > 1:
        raise InputError("a worker without a GPU is one replica. Use more workers, not --replicas.")
    # The strategy sets up the same service, but lets it wait an hour for a worker to arrive.
    context().configure_coordination_service(
        "standalone",
        f"/job:{'chief' if 'chief' in spec.jobs else 'worker'}/task:0",
        cluster_register_timeout_in_ms=1000 * timeout,
        heartbeat_timeout_in_ms=1000 * timeout,
        coordinated_jobs=[CoordinatedJob(name=j, num_tasks=spec.num_tasks(j)) for j in spec.jobs],
    )
    context().coordination_service.cluster_register_with_barrier = True  # The chief's wait, too.
    resolved = resolvers.SimpleClusterResolver(
        spec,
        task_type=cluster.task_type,
        task_id=cluster.task_id,
        num_accelerators={"GPU": sum(device.startswith("GPU") for device in devices)},
        rpc_layer=cluster.rpc_layer,
    )
    # Left to itself, TensorFlow sends gradients between GPU workers through gRPC and the hosts.
    kinds = tf.distribute.experimental.CommunicationImplementation
    options = tf.distribute.experimental.CommunicationOptions(
        implementation=kinds.NCCL if devices[0].startswith("GPU") else kinds.AUTO
    )
    with losing_workers():
        return tf.distribute.MultiWorkerMirroredStrategy(resolved, options)
