"""`models: auto`: the order of the candidates. Each has run before the next one's budget is set."""

from collections.abc import Collection
from typing import Any

from training.auto.encoder_choice import EncoderChoice
from training.auto.encoders import DRAFTED, UnavailableError, fetch
from training.auto.offers import PROBE, STUDENT, STUDENT_SHARE, TUNED, TUNED_LARGE, offer
from training.auto.probe_offer import PROBES, offer_probe
from training.auto.schedule import Schedule
from training.auto.shared_settings import needs_refit
from training.auto.student_offer import offer_student
from training.auto.tuned_offers import KINDS, offer_tuned
from training.loop.job import ComparisonJob
from training.recipe.reading import read_yaml

# Shares of the total.
FROM_SCRATCH_SHARE = 0.04  # for the steps of each such model, where a pretrained one will follow
DRAFTED_PRETRAINED_SHARE = 0.3  # for the steps of a model such as T5
CHECKING_TESTS_SHARE = 0.02  # the most in which the label check embeds the test files too
UNMEASURED_ANSWER_SECONDS = 0.01  # of a teacher from scratch, where no export is scored


def drafted(job: ComparisonJob) -> dict[str, Any]:
    """Return the entries of the task's own models for this data, which `auto` always offers."""
    lines = job.recipe.task.drafting.model_lines(job.corpus)
    return dict(read_yaml("\n".join(lines)))


def from_scratch(job: ComparisonJob) -> dict[str, Any]:
    return {name: entry for name, entry in drafted(job).items() if "pretrained" not in entry}


def candidate_names(job: ComparisonJob) -> list[str]:
    task = job.recipe.task
    further = [PROBE] * task.has_probes + [TUNED, TUNED_LARGE] * task.drafting.tries_pretrained
    return [*drafted(job), *further, *[STUDENT] * bool(task.drafting.student)]


def choose_and_run(schedule: Schedule) -> None:
    """Offer the cheap candidates first. Those that an earlier command chose have run already."""
    job, choice = schedule.job, EncoderChoice(schedule)
    wanted = {name for name in candidate_names(job) if name in job.only or not job.only}
    if not job.recipe.shared.budget.total_minutes:
        wanted -= {TUNED_LARGE, STUDENT}  # They are for time that is left over.
    if wanted & {PROBE, TUNED, TUNED_LARGE} and (why := choice.reach()):
        for name, kind in ((PROBE, PROBES), (TUNED, KINDS[TUNED])):
            if name in wanted and name not in schedule.record.entries:
                schedule.leave_out(name, kind, why, is_gap=True)

    _offer_drafted_pretrained(schedule, wanted)
    _offer_from_scratch(schedule, wanted, has_encoder=bool(choice.sources))
    if not choice.sources:
        schedule.run_label_check()
        if STUDENT in wanted:
            offer_student(schedule, UNMEASURED_ANSWER_SECONDS)
        return

    encoder, cost = choice.choose()
    if PROBE in wanted:
        offer_probe(schedule, choice.sources[encoder], cost)
    is_quick = cost.reading(schedule.tested) <= CHECKING_TESTS_SHARE * schedule.clock.total
    schedule.run_label_check(with_tests=is_quick)
    offer_tuned(schedule, wanted, choice, encoder, cost)
    if STUDENT in wanted:
        offer_student(schedule, cost.reading(1))


def _offer_drafted_pretrained(schedule: Schedule, wanted: Collection[str]) -> None:
    """Such a model goes first, since it is the likeliest to win and the slowest to score."""
    for name, entry in drafted(schedule.job).items():
        if name not in wanted or "pretrained" not in entry:
            continue
        try:
            source = fetch(DRAFTED[entry["pretrained"]])
        except UnavailableError as error:
            if name not in schedule.record.entries:
                schedule.leave_out(name, "pretrained models", str(error), is_gap=True)
            continue
        seconds = DRAFTED_PRETRAINED_SHARE * schedule.clock.total / schedule.runs()
        entry = entry | {"pretrained": source, "training": {"validations": 2, "refit": False}}
        offer(schedule, name, entry, seconds, "Fine-tuned")


def _offer_from_scratch(schedule: Schedule, wanted: Collection[str], has_encoder: bool) -> None:
    job, runs = schedule.job, schedule.runs()
    drafting, total = job.recipe.task.drafting, schedule.clock.total / runs
    entries = {name: entry for name, entry in from_scratch(job).items() if name in wanted}
    training: dict[str, Any] = {}
    if job.recipe.task.answers_texts:  # A refit halves their steps, which are few as it is.
        training["refit"] = needs_refit(job.recipe, job.corpus)
    if has_encoder or job.corpus.folds:
        training["validations"] = 4
    if steps := drafting.enough_steps(job.corpus):
        training["max_steps"] = steps
    for waiting, (name, entry) in zip(range(len(entries), 0, -1), entries.items(), strict=True):
        left = schedule.left(waiting) / runs
        if STUDENT in wanted and total >= drafting.seconds_for_a_student:
            left -= STUDENT_SHARE * total
        seconds = left / waiting - schedule.overhead(left / waiting)
        seconds = min(seconds, FROM_SCRATCH_SHARE * total) if has_encoder else seconds
        offer(schedule, name, entry | {"training": training}, seconds, "Trained from scratch")
