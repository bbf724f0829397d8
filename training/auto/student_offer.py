"""The last candidate: a small model that learns from the one that is best on validation data."""

from typing import Any

from training.auto.offers import STUDENT, lack_time, offer, rounded
from training.auto.schedule import Schedule
from training.loop.teaching import default_augmented

FEWEST_SECONDS = 30  # of steps
LOADING_TEACHER_SECONDS = 8
AUGMENTING_SHARE = 0.5  # of the student's time, in which the teacher answers augmented texts
MOST_AUGMENTED = 20  # times the given texts
STEPS = 10  # times those that are enough without a teacher


def offer_student(schedule: Schedule, reading_seconds: float) -> None:
    """`reading_seconds` is what a teacher takes for one text, unless scoring has measured it."""
    job, teacher, runs = schedule.job, schedule.best_on_validation() or "no model", schedule.runs()
    models, corpus, drafting = job.recipe.models, job.corpus, job.recipe.task.drafting
    if teacher not in models or (drafting.tries_pretrained and not models[teacher].pretrained):
        if STUDENT not in schedule.record.entries:
            reason = f"{teacher}, which would have been its teacher, is small already"
            schedule.leave_out(STUDENT, "students", reason)
        return
    outputs = [
        out for system in schedule.systems[teacher] for out in (system.outputs or {}).values()
    ]
    if outputs and outputs[0].sentences_per_second:
        reading_seconds = 1 / outputs[0].sentences_per_second
    each, given = reading_seconds * (1 + corpus.folds), sum(1 for _ in corpus.train)
    given += len(corpus.unlabelled)
    overhead = schedule.overhead() + LOADING_TEACHER_SECONDS + given * each
    if corpus.folds and not models[teacher].is_probe:  # Each fold needs a teacher of its own.
        overhead += schedule.record.stages[teacher]["seconds"] / runs
    seconds = schedule.left() / runs - overhead
    if seconds < FEWEST_SECONDS:
        lack_time(schedule, STUDENT, "students", runs * (overhead + FEWEST_SECONDS))
        return
    entry: dict[str, Any] = {**drafting.student, "teacher": teacher}
    if default_augmented(corpus):
        entry["augment"] = rounded(min(AUGMENTING_SHARE * seconds / each, MOST_AUGMENTED * given))
        seconds -= entry["augment"] * each
    entry["training"] = {"validations": 4, "refit": False}
    if steps := drafting.enough_steps(corpus):
        entry["training"]["max_steps"] = STEPS * steps
    offer(schedule, STUDENT, entry, seconds, f"Learnt from the outputs of {teacher}")
