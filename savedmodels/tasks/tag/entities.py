"""`zoo predict --entities`: the entities in raw texts, as JSON."""

from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.predicting import Inputs, NewColumns, TaskPrediction
from zoo_io.errors import InputError
from zoo_io.exports.entities import entities_in


class EntityPrediction(TaskPrediction):
    name = "tag"
    keeps_outer_spaces = True

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        if not model.offers("entities"):
            raise InputError(
                "--entities needs a tagger whose labels are like B-PER and O. If this is one from "
                "an earlier version, export its .keras file again."
            )
        return {"entities": list(map(entities_in, inputs[0], model.call("entities", *inputs)))}
