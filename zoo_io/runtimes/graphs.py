"""An ONNX or LiteRT model of an encoder task: padded ids in, named arrays out."""

import threading
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from zoo_io.exports.kernels import usable_cores
from zoo_io.exports.signatures import Arrays


class Graph:
    """Its inputs are `ids` and `segments` [batch, time], and one [batch] for each feature column.

    Segments are 0 or 1, and -1 at padding, which stands at the end. Threads may share it.
    """

    def __init__(self, path: Path) -> None:
        raise NotImplementedError

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        raise NotImplementedError


class OnnxGraph(Graph):
    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = usable_cores(), 3
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._names = [output.name for output in self._session.get_outputs()]

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        return dict(zip(self._names, self._session.run(None, inputs), strict=True))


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
