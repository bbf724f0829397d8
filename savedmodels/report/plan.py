"""A comparison's plan in words, for the terminal and the report alike."""

from savedmodels.findings import Plan
from zoo_io.wording import duration

OVERRUN = 1.1  # times the total


def untried_kinds(plan: Plan | None) -> str | None:
    """Return the sentence that opens the verdict, if whole kinds of model were not tried."""
    kinds: dict[str, dict[str, None]] = {}  # by reason, in order
    for candidate in plan.left_out if plan else ():
        if candidate.is_gap:
            kinds.setdefault(candidate.reason.rstrip("."), {})[candidate.kind] = None
    clauses = [f"{' or '.join(kinds[reason])} were tried, since {reason}" for reason in kinds]
    return f"No {'; and no '.join(clauses)}." if clauses else None


def left_out_sentences(plan: Plan) -> list[str]:
    """Return a sentence for each candidate that was not trained."""
    return [
        f"{candidate.name} was left out, since {candidate.reason.rstrip('.')}."
        for candidate in plan.left_out
    ]


def overrun_sentences(plan: Plan) -> list[str]:
    """Say so if the stages took clearly longer than the total."""
    spent = sum(stage.seconds for stage in plan.stages)
    if plan.total_minutes is None or spent <= OVERRUN * 60 * plan.total_minutes:
        return []
    longest = max(plan.stages, key=lambda stage: stage.seconds)
    return [
        f"The comparison took {duration(spent)}, more than its {plan.total_minutes:g} minutes. "
        f"The longest stage was {longest.name}, with {duration(longest.seconds)}."
    ]


def stage_lines(plan: Plan) -> list[list[str]]:
    """Return each stage's name, time, share of the time that was spent, and description."""
    spent = sum(stage.seconds for stage in plan.stages) or 1
    return [
        [stage.name, duration(stage.seconds), f"{stage.seconds / spent:.0%}", stage.description]
        for stage in plan.stages
    ]
