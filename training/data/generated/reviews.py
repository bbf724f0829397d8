"""Made-up reviews of hotels. Only the sentence about the room decides whether one is good."""

import random

from zoo_io.tables.cells import Example

DECIDES = "room"
OTHERS = (
    "breakfast",
    "weather",
    "flight",
    "museum",
    "beach",
    "coffee",
    "concert",
    "market",
    "taxi",
)
QUALITIES = {
    "good": ("lovely", "excellent", "pleasant", "wonderful", "superb"),
    "bad": ("awful", "dreadful", "poor", "disappointing", "terrible"),
}
FORMS = (
    "The {thing} was {quality}.",
    "We found the {thing} {quality}.",
    "To be honest, the {thing} seemed {quality} to us.",
    "On the second day, our {thing} was {quality}.",
)
SIZES = {"train": 8000, "valid": 300, "test": 1000}


def generate_reviews() -> dict[str, list[Example]]:
    """Documents of four to eight sentences, with their labels. No document occurs twice."""
    chance, labels = random.Random(0), dict[str, str]()
    while len(labels) < sum(SIZES.values()):
        things = [DECIDES, *chance.sample(OTHERS, chance.randint(3, 7))]
        chance.shuffle(things)
        verdicts = {thing: chance.choice(list(QUALITIES)) for thing in things}
        sentences = (
            chance.choice(FORMS).format(
                thing=thing,
                quality=chance.choice(QUALITIES[verdict]),
            )
            for thing, verdict in verdicts.items()
        )
        labels[" ".join(sentences)] = verdicts[DECIDES]
    every = iter(labels.items())
    return {part: [next(every) for _ in range(size)] for part, size in SIZES.items()}
