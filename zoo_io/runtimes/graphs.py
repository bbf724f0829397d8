"""An ONNX or LiteRT model of an encoder task: padded ids in, named arrays out."""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from zoo_io.exports.kernels import count_callers, usable_cores
from zoo_io.exports.signatures import Arrays

LOADED_TWICE = 128 << 20  # bytes


class Graph:
    """Its inputs are `ids` and `segments` [batch, time], and one [batch] for each feature column.

    Segments are 0 or 1, and -1 at padding, which stands at the end. Threads may share it.
    """

    def __init__(self, path: Path) -> None:
        raise NotImplementedError

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        raise NotImplementedError


class OnnxGraph(Graph):
    """A lone call has all the cores. Calls that overlap would only contend for those threads.

    So a small model gets a second session for them, in which each has its share of the cores.
    With a large one they take turns, since that session would hold the weights again.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._is_small = path, path.stat().st_size <= LOADED_TWICE
        self._alone, self._shared = self._open(usable_cores()), None
        self._names = [output.name for output in self._alone.get_outputs()]
        self._lock, self._running = threading.Lock(), 0

    def _open(self, threads: int) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        return onnxruntime.InferenceSession(self._path, options, ["CPUExecutionProvider"])

    @contextlib.contextmanager
    def _session(self) -> Iterator[Any]:
        with self._lock:
            if not self._is_small:
                yield self._alone
                return
            if self._running and self._shared is None:
                self._shared = self._open(max(usable_cores() // count_callers(), 1))
            session = self._shared if self._running else self._alone
            self._running += 1
        try:
            yield session
        finally:
            with self._lock:
                self._running -= 1

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        with self._session() as session:
            return dict(zip(self._names, session.run(None, inputs), strict=True))


class LiteRTGraph(Graph):
    """The model reads one text at a time, of any length."""

    def __init__(self, path: Path) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._interpreter = Interpreter(model_path=str(path), num_threads=usable_cores())
        self._run, self._lock = self._interpreter.get_signature_runner(), threading.Lock()

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        found, time = [], inputs["ids"].shape[1]
        for row, length in enumerate((inputs["segments"] >= 0).sum(1)):
            own = {name: array[row, None] for name, array in inputs.items()}
            own |= {name: own[name][:, :length] for name in ("ids", "segments")}
            with self._lock:
                found.append(self._run(**own))
        return {
            name: np.concatenate([_padded(row[name], time) for row in found]) for name in found[0]
        }


def _padded(output: np.ndarray, time: int) -> np.ndarray:
    """An output of three axes has a vector for each token."""
    if output.ndim < 3:
        return output
    return np.pad(output, [(0, 0), (0, time - output.shape[1]), (0, 0)])


GRAPHS: dict[str, type[Graph]] = {"onnx": OnnxGraph, "litert": LiteRTGraph}
