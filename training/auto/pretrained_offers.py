"""The candidates with a pretrained encoder: what each will cost, and how much of it fits."""

import math
from collections.abc import Callable
from typing import Any

from training.auto.encoders import Pretrained, UnavailableError
from training.auto.measuring import EncoderCost
from training.auto.offers import PROBE, STUDENT_SHARE, TUNED, lack_time, offer, rounded
from training.auto.schedule import Schedule
from training.auto.shared_settings import needs_refit
from zoo_io.defaults import FINE_TUNING_TOKENS

PROBES, TUNED_KIND = "frozen encoders", "fine-tuned encoders"

PROBE_SHARE = 0.2  # of the total, for embedding the training examples
SHORTER_LENGTHS = (1024, 512, 256, 128)  # at which texts are cut if there is no time to read more
FEWEST_PROBE_EXAMPLES = 500
STARTING_EXAMPLES = 5000  # for the head of an encoder that no probe has run

# Measured with MiniLM on two cores.
TRAINING_COST = 2.6  # of a token, as a multiple of reading it
EXPORT_COST = 2.5  # of writing, checking and loading an export, as a multiple of loading the model
BESIDE_STEPS = 2.5  # of building, tracing and exporting a trained model, as a multiple of an export
SAVING_SECONDS = 0.02  # for each megabyte and checkpoint

ENOUGH_EPOCHS, ENOUGH_STEPS = 4, 100
# With these, a refit or a student is worth more than more steps.
SOUND_EPOCHS, SOUND_STEPS = 1.8, 60
FEWEST_STEPS = 30
MANY_VALIDATED = 500  # examples, from which the best of two validations is more than luck


def _examples(schedule: Schedule) -> int:
    return sum(1 for _ in schedule.job.corpus.train)


def offer_probe(schedule: Schedule, source: str, cost: EncoderCost) -> None:
    """Embed every example if that fits. Otherwise cut long texts, and then take a sample."""
    if PROBE in schedule.record.entries:
        return
    corpus, examples, runs = schedule.job.corpus, _examples(schedule), schedule.runs()
    exporting = runs * EXPORT_COST * cost.load_seconds
    others = runs * schedule.tested + (0 if corpus.folds else len(corpus.valid))
    fewest = examples if corpus.folds else min(examples, FEWEST_PROBE_EXAMPLES)
    for length in (None, *SHORTER_LENGTHS):
        seconds = schedule.left() - exporting - cost.reading(others, length)
        if (affordable := seconds / cost.reading(1, length)) >= 2 * fewest:
            break
    if affordable < fewest:
        needed = exporting + cost.reading(others + fewest, length)
        lack_time(schedule, PROBE, PROBES, needed, is_gap=True)
        return
    entry: dict[str, Any] = {"pretrained": source, "features": "probe"}
    share = PROBE_SHARE * schedule.clock.total / cost.reading(1, length)
    read = "every training example"
    if (count := max(min(affordable, share), fewest)) < examples:
        entry["probe_examples"] = rounded(count)
        read = f"{entry['probe_examples']:,} training examples, as time allowed"
    if length and max(cost.lengths) > length:
        entry["training"] = {"max_length": length}
        read += f", cut to {length} tokens"
    schedule.add(PROBE, entry, f"Embedded {read}, and fitted a linear head.")


def offer_tuned(
    schedule: Schedule,
    name: str,
    encoder: Pretrained,
    cost: EncoderCost,
    fetch: Callable[[Pretrained], str],
    has_student: bool,
) -> None:
    """Sound training comes first, then a refit, then a student's time, and then more steps."""
    job, runs = schedule.job, schedule.runs()
    corpus, examples = job.corpus, _examples(schedule)
    probe = schedule.record.entries.get(PROBE, {})
    length = probe.get("training", {}).get("max_length")
    entry: dict[str, Any] = {"freeze_embeddings": True, **job.recipe.task.drafting.tuned(corpus)}

    validated = examples if corpus.folds else len(corpus.valid)
    validations = 1 if validated < MANY_VALIDATED or corpus.folds else 2
    read = validations * validated + schedule.tested
    if job.recipe.task.has_probes and entry.get("initial_head") != "random":
        is_embedded = name == TUNED and bool(probe)
        starting = probe.get("probe_examples", examples) if is_embedded else STARTING_EXAMPLES
        entry |= {"probe_examples": starting} if starting < examples else {}
        read += 0 if is_embedded else min(starting, examples)
    # Where the probe has shown that an export takes longer than estimated, that counts.
    of_probe = schedule.record.measured.get("overheads", {}).get(PROBE, 0.0)
    exporting = max(
        EXPORT_COST * cost.load_seconds, of_probe - cost.reading(schedule.tested, length)
    )
    overhead = (
        cost.reading(read, length)
        + BESIDE_STEPS * exporting
        + SAVING_SECONDS * encoder.megabytes * validations
    )
    seconds = schedule.left() / runs - overhead

    epoch_steps = examples * cost.tokens(length) / FINE_TUNING_TOKENS
    step_seconds = TRAINING_COST * FINE_TUNING_TOKENS * cost.seconds_per_token
    sound = step_seconds * max(SOUND_EPOCHS * epoch_steps, SOUND_STEPS)
    refit_fits = 2 + len(corpus.valid) / examples
    refits = job.recipe.shared.training.refit and seconds >= refit_fits * sound
    refits |= name != TUNED and needs_refit(job.recipe, corpus)
    fits = corpus.folds + 1 if corpus.folds else refit_fits if refits else 1
    for_student = STUDENT_SHARE * schedule.clock.total / runs if has_student else 0.0
    if name == TUNED and seconds - for_student < fits * sound:
        for_student = 0.0
    seconds -= for_student
    kind = TUNED_KIND if name == TUNED else "larger pretrained encoders"
    fewest = fits * (step_seconds * FEWEST_STEPS if name == TUNED else sound)
    if seconds < fewest:
        needed = runs * (overhead + fewest)
        lack_time(schedule, name, kind, needed, name == TUNED, reserved=runs * for_student)
        return
    try:
        entry = {"pretrained": fetch(encoder), **entry}
    except UnavailableError as error:
        schedule.leave_out(name, kind, str(error))
        return
    steps = math.ceil(max(ENOUGH_EPOCHS * epoch_steps, ENOUGH_STEPS))
    entry["training"] = {"validations": validations, "max_steps": steps, "refit": refits}
    entry["training"] |= {"max_length": length} if length else {}
    offer(schedule, name, entry, seconds, f"Fine-tuned {encoder.name}")
