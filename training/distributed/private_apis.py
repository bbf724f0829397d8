"""The names that training takes from TensorFlow's private modules, for want of public ones."""

from tensorflow.python.distribute.cluster_resolver.slurm_cluster_resolver import (
    expand_hostlist,
    expand_tasks_per_node,
)
from tensorflow.python.eager.context import context
from tensorflow.python.framework.config import disable_op_determinism, is_op_determinism_enabled

__all__ = [
    "context",
    "disable_op_determinism",
    "expand_hostlist",
    "expand_tasks_per_node",
    "is_op_determinism_enabled",
]
