"""What a reader must know before trusting a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from savedmodels.exported import read_description
from savedmodels.metrics import UNITS, merit
from savedmodels.results import Summary
from savedmodels.systems import System, TestSet
from savedmodels.table import duration
from savedmodels.verdict import joined

UNEQUAL_TIME = 2.0  # times as long
NOTABLE_SECONDS = 60
TUNED_BY_HAND = ("optimizer", "schedule", "learning_rate", "warmup_steps", "weight_decay")


def cautions(
    systems: Sequence[System],
    tests: Sequence[TestSet],
    summaries: Sequence[Summary],
    task: str,
    metric: str,
) -> list[str]:
    finished = [one for one in systems if one.chosen and one.error is None]
    found = {
        one.name: read_description(one.savedmodel).get("recipe")
        for one in finished
        if one.savedmodel
    }
    recipes = {name: recipe for name, recipe in found.items() if recipe and recipe.get("models")}
    overlaps = [
        f"{test.seen:,} {'lines' if task == 'language-model' else UNITS[task]} of {test.name} "
        "occur in the training data, so its scores may flatter a model that learns by heart."
        for test in tests
        if test.seen
    ]
    return [
        *overlaps,
        *_unequal(recipes, finished),
        *_improving(finished, summaries, metric),
        *_one_seed(finished, summaries),
    ]


def losses(details: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Of placeholders, by each model's details."""
    said = [
        f"{name} {one['lost']:,} of {one['placeholders']:,}"
        for name, one in details.items()
        if one.get("lost")
    ]
    return [f"Placeholders and tags were lost: {', '.join(said)}."] if said else []


def _by_value(values: Mapping[str, Any]) -> str | None:
    """The values with the models that have each, if they differ."""
    groups = {value: [n for n in values if values[n] == value] for value in values.values()}
    said = "; ".join(f"{value} for {joined(names)}" for value, names in groups.items())
    return said if len(groups) > 1 else None


def _unequal(recipes: Mapping[str, Any], systems: Sequence[System]) -> Iterator[str]:
    def own(recipe: Any) -> dict[str, Any]:
        return next(iter(recipe["models"].values()))

    def budget(recipe: Any) -> str:
        ((unit, amount),) = recipe["budget"].items()
        tokens = (recipe["training"] | own(recipe)["training"])["batch_tokens"]
        return f"{amount:g} {unit}" + f" of {tokens:,} tokens" * (unit == "steps")

    def tuning(recipe: Any) -> str:
        if recipe.get("tune"):
            return f"{recipe['tune']['trials']} trials"
        by_hand = own(recipe)["training"].keys() & TUNED_BY_HAND and "features" not in own(recipe)
        return "optimizer settings of its own" if by_hand else "no tuning"

    rivals = {name: one for name, one in recipes.items() if "variant" not in own(one)}
    seconds = {
        one.name: one.train_seconds for one in systems if one.name in rivals and one.train_seconds
    }
    if said := _by_value({name: budget(one) for name, one in rivals.items()}):
        yield f"Budgets were unequal: {said}."
    elif seconds and max(seconds.values()) > max(
        UNEQUAL_TIME * min(seconds.values()), NOTABLE_SECONDS
    ):
        least, *_, most = sorted(seconds, key=seconds.__getitem__)
        yield (
            f"Training times were unequal: {duration(seconds[most])} for {most}, and "
            f"{duration(seconds[least])} for {least}."
        )
    if said := _by_value({name: tuning(one) for name, one in rivals.items()}):
        yield f"Tuning was unequal: {said}."


def _improving(
    systems: Sequence[System], summaries: Sequence[Summary], metric: str
) -> Iterator[str]:
    """Its last validation beat all before by more than a standard error of its test score."""
    errors = {one.model: (one.interval[1] - one.interval[0]) / 4 for one in reversed(summaries)}
    names = []
    for system in systems:
        scores = [merit(metric, point["score"]) for point in system.curve]
        if len(scores) > 1 and scores[-1] - max(scores[:-1]) > errors[system.name]:
            names.append(system.name)
    if names:
        yield f"Still improving when the budget ended: {joined(names)}. More may change the order."


def _one_seed(systems: Sequence[System], summaries: Sequence[Summary]) -> Iterator[str]:
    seeds = {one.model: one.seeds for one in summaries}
    trained = {one.keras: one.name for one in reversed(systems) if one.keras}.values()
    if len(seeds) > 1 and max(seeds.values()) == 1:
        yield (
            "Each model ran once, so the verdict is about these very models and not their kinds: "
            "another seed can move a score as much as the test set does. "
            "Training each with several seeds settles that."
        )
    elif len(seeds) > 1 and (once := [name for name in trained if seeds[name] == 1]):
        yield f"Only one seed finished for {joined(once)}, so the luck of that seed is not covered."
