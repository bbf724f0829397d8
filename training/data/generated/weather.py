"""Made-up weather records, and a report that states all that each one holds."""

import random
from typing import Any

from zoo_io.text.parallel import Pair

COLUMNS = {
    "record": ["town", "day", "sky", "low", "high", "rain", "wind", "speed"],
    "target": "report",
}
TOWNS = (
    "Aberdeen",
    "Bergen",
    "Cork",
    "Graz",
    "Lyon",
    "Malmö",
    "Porto",
    "Turku",
    "Utrecht",
    "Zadar",
)
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
SKIES = {"clear": "sunny", "scattered": "partly cloudy", "overcast": "grey", "fog": "foggy"}
WINDS = {"N": "north", "E": "east", "S": "south", "W": "west"}
SIZES = {"train": 20_000, "valid": 300, "test": 1_000}


def generate_weather() -> dict[str, list[Pair]]:
    """Train, valid and test pairs. No record occurs twice."""
    chance, pairs = random.Random(0), dict[str, str]()
    while len(pairs) < sum(SIZES.values()):
        low = chance.randint(-15, 24)
        rain = chance.choice([None, 0, chance.randint(1, 300) / 10, chance.randint(1, 300) / 10])
        record = (
            *(chance.choice(one) for one in (TOWNS, DAYS, list(SKIES))),
            *(low, low + chance.randint(1, 14), rain),
            *(chance.choice(list(WINDS)), chance.randint(1, 80)),
        )
        pairs["\t".join("" if cell is None else str(cell) for cell in record)] = _report(*record)
    every = iter(pairs.items())
    return {part: [next(every) for _ in range(size)] for part, size in SIZES.items()}


def _report(*record: Any) -> str:
    town, day, sky, low, high, rain, wind, speed = record
    strength = "light" if speed < 20 else "fresh" if speed < 50 else "strong"
    frost = " Expect frost." if low < 0 else ""
    fall = f"{'Snow' if high <= 0 else 'Rain'} amounts to {rain:g} mm." if rain else "It stays dry."
    return (
        f"On {day} it is {SKIES[sky]} in {town}, with a high of {high} and a low of {low} degrees."
        f"{frost} {'Rainfall is not known.' if rain is None else fall} "
        f"A {strength} wind blows from the {WINDS[wind]} at {speed} km/h."
    )
