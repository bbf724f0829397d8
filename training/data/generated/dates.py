"""Dates as people write them, in several languages, and the ISO date of each."""

import datetime
import random

from babel.dates import format_date

from zoo_io.text.parallel import Pair

FIRST, LAST = datetime.date(1950, 1, 1), datetime.date(2049, 12, 31)
# Short forms are left out: they have two-digit years, and 01/02 is another day in another country.
STYLES = ("medium", "long", "full")
LOCALES = ("en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "it_IT", "nl_NL", "sv_SE")
SIZES = {"train": 30_000, "valid": 300, "test": 1_000}


def generate_dates() -> dict[str, list[Pair]]:
    """Train, valid and test pairs. No day occurs twice, in any spelling."""
    chance = random.Random(0)
    ordinals = chance.sample(range(FIRST.toordinal(), LAST.toordinal() + 1), sum(SIZES.values()))
    days = map(datetime.date.fromordinal, ordinals)

    def pair(day: datetime.date) -> Pair:
        return format_date(day, chance.choice(STYLES), chance.choice(LOCALES)), day.isoformat()

    return {part: [pair(next(days)) for _ in range(size)] for part, size in SIZES.items()}
