"""The warnings that a reader must see before trusting a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from savedmodels.findings import Plan
from savedmodels.metrics.base import Metric
from savedmodels.results import Summary
from savedmodels.systems import System, TestSet
from zoo_io.wording import counted, duration, joined

UNEQUAL_TIME = 2.0  # times as long
NOTABLE_SECONDS = 60
TUNED_BY_HAND = ("optimizer", "schedule", "learning_rate", "warmup_steps", "weight_decay")

Recipe = Mapping[str, Any]  # as an export's `zoo.json` holds it, with that one model in `models`


def cautions(
    systems: Sequence[System],
    tests: Sequence[TestSet],
    summaries: Sequence[Summary],
    unit: str,
    metric: Metric,
    plan: Plan | None = None,
) -> list[str]:
    """Return the warnings about the data, and about how the models were trained.

    `unit` is what the test examples that occur in the training data are called.
    """
    compared = [
        system
        for system in systems
        if system.chosen and system.error is None and system.start_of is None
    ]
    trained = _one_export_each(compared)
    recipes = _rival_recipes(trained)
    shares_time = _shares_time(recipes, plan)
    if shares_time:
        effort = [*_unequal_shares(recipes, plan)]
    else:
        effort = [*_unequal_effort(recipes, trained), *_unequal_tuning(recipes)]
    return [
        *_overlaps(tests, unit),
        *_starting_models(systems),
        *_extended(_one_export_each(systems)),
        *effort,
        *_still_improving(trained, summaries, metric, shares_time),
        *_single_seeds(compared, summaries),
    ]


def _one_export_each(systems: Sequence[System]) -> list[System]:
    """Leave out the further formats and precisions of a model, which were not trained apart."""
    first_by_weights: dict[object, System] = {}
    for system in systems:
        weights = system.description().get("weights") if system.error is None else None
        first_by_weights.setdefault(weights or (system.name, system.seed), system)
    return list(first_by_weights.values())


def _overlaps(tests: Sequence[TestSet], unit: str) -> Iterator[str]:
    for test in tests:
        if test.seen:
            yield (
                f"{test.seen:,} {unit} of {test.name} occur in the training data, so its scores "
                "may be too high for a model that memorises examples."
            )


def _starting_models(systems: Sequence[System]) -> Iterator[str]:
    """Explain each row that holds a starting model, and say if further training gained nothing."""
    digests = {
        system.name: system.description().get("weights")
        for system in systems
        if system.savedmodel and system.chosen and system.error is None
    }
    for system in systems:
        if system.start_of is None or system.error is not None:
            continue
        sentence = (
            f"{system.name} was not trained in this run: it is the model that {system.start_of} "
            "started from."
        )
        if digests.get(system.name) and digests[system.name] == digests.get(system.start_of):
            sentence += f" Training did not validate better, so {system.start_of} kept its weights."
        yield sentence


def _extended(systems: Sequence[System]) -> Iterator[str]:
    """Say which runs a larger budget continued, and which weights each one kept."""
    groups: dict[tuple[str, bool], list[str]] = {}
    for system in systems:
        if system.extended_from is not None and system.error is None:
            seeded = sum(other.name == system.name for other in systems) > 1
            name = f"{system.name} (seed {system.seed})" if seeded else system.name
            groups.setdefault((system.extended_from, system.kept_earlier), []).append(name)
    for (budget, kept_earlier), names in groups.items():
        outcome = (
            "The extension did not validate better, so the earlier weights were kept."
            if kept_earlier
            else "The extension validated better, so its weights were kept."
        )
        yield (
            f"The training of {joined(names)} was extended from an earlier budget of {budget}, "
            f"with a new warm-up and decay. {outcome}"
        )


def _rival_recipes(systems: Sequence[System]) -> dict[str, Recipe]:
    """Return the recipes of the trained exports by name, but no baseline, ablation or probe."""
    recipes = {
        system.name: system.description().get("recipe") or {}
        for system in systems
        if system.savedmodel
    }
    return {
        name: recipe
        for name, recipe in recipes.items()
        if recipe.get("models")
        and "variant" not in _model(recipe)
        and _model(recipe).get("features") != "probe"
    }


def _model(recipe: Recipe) -> dict[str, Any]:
    return next(iter(recipe["models"].values()))


def _training(recipe: Recipe) -> dict[str, Any]:
    """Return the training settings that stand under the model itself."""
    return _model(recipe).get("training") or {}


def _shares_time(recipes: Mapping[str, Recipe], plan: Plan | None) -> bool:
    """Return whether the models shared one total time. Without a plan, their recipes tell."""
    if plan is not None:
        return plan.total_minutes is not None
    totals = {recipe["budget"].get("total_minutes") for recipe in recipes.values()}
    return len(totals) == 1 and None not in totals


def _unequal_shares(recipes: Mapping[str, Recipe], plan: Plan | None) -> Iterator[str]:
    if len(recipes) > 1:
        where = ": see “Candidates and time” in the report" * (plan is not None)
        yield f"The models got different shares of the time{where}."


def _differences(descriptions: Mapping[str, str]) -> str | None:
    """Say which models had what, as in "a and b had x; c had y", unless all had the same."""
    groups: dict[str, list[str]] = {}
    for name, description in descriptions.items():
        groups.setdefault(description, []).append(name)
    clauses = [f"{joined(names)} had {description}" for description, names in groups.items()]
    return "; ".join(clauses) if len(clauses) > 1 else None


def _unequal_effort(recipes: Mapping[str, Recipe], systems: Sequence[System]) -> Iterator[str]:
    def budget(recipe: Recipe) -> str:
        given = _model(recipe).get("budget") or recipe["budget"]
        unit, amount = next((unit, amount) for unit, amount in given.items() if amount is not None)
        if unit == "total_minutes":
            return f"a share of {counted(amount, 'minutes')}"
        if unit != "steps":
            return counted(amount, unit)
        tokens = (recipe["training"] | _training(recipe))["batch_tokens"]
        return f"{counted(amount, unit)} of {tokens:,} tokens"

    # An export that outlived its extension records the earlier budget, but had the larger one.
    rivals = [system for system in systems if system.name in recipes and not system.kept_earlier]
    seconds = {system.name: system.train_seconds for system in rivals if system.train_seconds}
    if budgets := _differences({system.name: budget(recipes[system.name]) for system in rivals}):
        yield f"The models were given unequal budgets: {budgets}."
    elif seconds:
        shortest = min(seconds, key=seconds.__getitem__)
        longest = max(seconds, key=seconds.__getitem__)
        if seconds[longest] > max(UNEQUAL_TIME * seconds[shortest], NOTABLE_SECONDS):
            yield (
                f"The models trained for unequal times: {longest} took "
                f"{duration(seconds[longest])}, and {shortest} took {duration(seconds[shortest])}."
            )


def _unequal_tuning(recipes: Mapping[str, Recipe]) -> Iterator[str]:
    def tuning(recipe: Recipe) -> str:
        if recipe.get("tune"):
            return counted(recipe["tune"]["trials"], "trials")
        by_hand = _training(recipe).keys() & TUNED_BY_HAND and "features" not in _model(recipe)
        return "custom optimizer settings" if by_hand else "no tuning"

    if tunings := _differences({name: tuning(recipe) for name, recipe in recipes.items()}):
        yield f"The models were tuned unequally: {tunings}."


def _still_improving(
    systems: Sequence[System], summaries: Sequence[Summary], metric: Metric, shares_time: bool
) -> Iterator[str]:
    """Name the models whose last validation beat all earlier ones by more than the noise.

    The noise is one standard error of the model's score on the first test set.
    """
    intervals = {summary.model: summary.interval for summary in reversed(summaries)}
    names = []
    for system in systems:
        scores = [metric.merit(point["score"]) for point in system.curve]
        if len(scores) > 1 and not system.kept_earlier and (interval := intervals[system.name]):
            low, high = interval
            if scores[-1] - max(scores[:-1]) > (high - low) / 4:
                names.append(system.name)
    if names:
        verb, owner = ("was", "its") if len(names) == 1 else ("were", "their")
        remedy = (
            "To train for longer, raise --minutes (budget.total_minutes)"
            if shares_time
            else "To continue the training, raise the budget"
        )
        yield (
            f"{joined(names)} {verb} still improving when {owner} budget ended, so more training "
            f"may change the order. {remedy} and run again with the same output folder."
        )


def _single_seeds(systems: Sequence[System], summaries: Sequence[Summary]) -> Iterator[str]:
    names = {system.name for system in systems}
    seeds = {summary.model: summary.seeds for summary in summaries if summary.model in names}
    if len(seeds) < 2:
        return
    # Other precisions of a model share its .keras file, and come after it.
    trained = {system.keras: system.name for system in reversed(systems) if system.keras}.values()
    if max(seeds.values()) == 1:
        yield (
            "Each model ran once, so the verdict holds for these trained models and not for their "
            "architectures: another seed can move a score as much as another test set can. "
            "To compare architectures, train each with several seeds."
        )
    elif once := [name for name in trained if seeds[name] == 1]:
        yield (
            f"Only one seed finished for {joined(once)}, so the interval does not cover how much "
            "the score varies between seeds."
        )
