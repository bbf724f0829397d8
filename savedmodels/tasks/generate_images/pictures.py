"""What the report shows of generated images."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from markupsafe import Markup

from savedmodels.report.table import Cells
from savedmodels.systems import SHOWN_IMAGES
from zoo_io.exports.attention_maps import AttentionMap, heat_over
from zoo_io.images import as_uri

PLACES = ((0.3, 0.5), (0.5, 0.35), (0.5, 0.65), (0.75, 0.5), (0.1, 0.1))  # from the top and left


def grid(images: np.ndarray) -> str:
    side = math.isqrt(len(images[:SHOWN_IMAGES]))
    return as_uri(np.vstack([np.hstack([*images[row * side :][:side]]) for row in range(side)]))


def shares(details: Mapping[str, Mapping[str, Any]]) -> Cells:
    lines = [[name, *(f"{x:.1f}" for x in one["shares"].values())] for name, one in details.items()]
    return ["Model", *next(iter(details.values()))["shares"]], lines


def from_pixels(image: np.ndarray, attention: AttentionMap) -> Markup:
    side, shown = math.isqrt(len(attention.queries)), []
    for down, across in PLACES:
        row, column = int(down * side), int(across * side)
        weights = attention.weights[0, 0, row * side + column]
        where = f"top:{(row + 0.5) / side:.0%};left:{(column + 0.5) / side:.0%}"
        heat = heat_over(as_uri(image), attention.keys, weights, height=84)
        shown.append(f'<span>{heat}<i style="{where}"></i></span>')
    return Markup(" ".join(shown))
