"""Predicting with a model that gives each text a vector."""

from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.predicting import Inputs, NewColumns, TaskPrediction


class EmbedPrediction(TaskPrediction):
    name = "embed"

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        vectors = (found["embedding"] for found in model.call("serving_default", *inputs))
        return {"embedding": [[float(f"{x:.6g}") for x in vector] for vector in vectors]}
