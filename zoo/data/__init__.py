"""Reading users' files, and turning examples into batches."""

from zoo.data.lines import read_lines
from zoo.data.parallel import read_parallel

__all__ = ["read_lines", "read_parallel"]
