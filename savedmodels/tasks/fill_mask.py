"""Predicting with a model that fills in a masked token."""

import logging

from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.predicting import Inputs, NewColumns, Places, TaskPrediction
from zoo_io.wording import listed

log = logging.getLogger(__name__)


class FillMaskPrediction(TaskPrediction):
    name = "fill-mask"

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        outputs = model.call("serving_default", *inputs)
        return {
            "predicted_token": [found["tokens"][0].decode() for found in outputs],
            "probability": [round(float(found["probabilities"][0]), 6) for found in outputs],
        }

    def answer_inputs(
        self, model: Exported, inputs: Inputs, places: Places, decoding: Decoding | None
    ) -> NewColumns:
        new = super().answer_inputs(model, inputs, places, decoding)
        best = zip(places.numbers, new["probability"], strict=True)
        if maskless := [number for number, probability in best if probability == 0]:
            where, mask = listed(places.unit, maskless), model.description["mask"]
            log.warning(f"{places.file}, {where}: no {mask} was found to fill.")
        return new
