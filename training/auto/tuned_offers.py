"""The fine-tuned encoders as candidates: what each will cost, and how much of it fits."""

import math
from collections.abc import Collection
from typing import Any

from training.auto.encoder_choice import EncoderChoice
from training.auto.encoders import ENGLISH, LARGER_ENGLISH, Pretrained, UnavailableError
from training.auto.measuring import EncoderCost
from training.auto.offers import PROBE, STUDENT, STUDENT_SHARE, TUNED, TUNED_LARGE, lack_time, offer
from training.auto.probe_offer import EXPORT_COST
from training.auto.schedule import Schedule
from training.auto.shared_settings import needs_refit
from training.data.folds import FEW_EXAMPLES
from zoo_io.defaults import FINE_TUNING_TOKENS

KINDS = {TUNED: "fine-tuned encoders", TUNED_LARGE: "larger encoders"}
STARTING_EXAMPLES = 5000  # for the head of an encoder that no probe has run

# Measured with MiniLM on two cores.
TRAINING_COST = 2.6  # of a token, as a multiple of reading it
BESIDE_STEPS = 2.5  # of building, tracing and exporting a trained model, as a multiple of an export
SAVING_SECONDS = 0.02  # for each megabyte and checkpoint

ENOUGH_EPOCHS, ENOUGH_STEPS = 4, 100
# With these, a refit or a student is worth more than more steps.
SOUND_EPOCHS, SOUND_STEPS = 1.8, 60
FEWEST_STEPS = 30
BLENDED_EPOCHS = 2.5  # A model with fewer has not fitted its examples, and a blend would undo it.
MANY_VALIDATED = 500  # examples, from which the best of two validations is more than luck


class FineTuning:
    """One such candidate. Its seconds are those of one run."""

    def __init__(
        self, schedule: Schedule, name: str, encoder: Pretrained, cost: EncoderCost
    ) -> None:
        self.schedule, self.name, self.encoder = schedule, name, encoder
        task, corpus, examples = schedule.job.recipe.task, schedule.job.corpus, schedule.examples
        probe = schedule.record.entries.get(PROBE, {})
        length = probe.get("training", {}).get("max_length")
        self.entry: dict[str, Any] = {"freeze_embeddings": True, **task.drafting.tuned(corpus)}

        validated = examples if corpus.folds else len(corpus.valid)
        validations = 1 if validated < MANY_VALIDATED or corpus.folds else 2
        read = validations * validated + schedule.tested
        if task.has_probes and self.entry.get("initial_head") != "random":
            is_embedded = name == TUNED and bool(probe)
            starting = probe.get("probe_examples", examples) if is_embedded else STARTING_EXAMPLES
            self.entry |= {"probe_examples": starting} if starting < examples else {}
            read += 0 if is_embedded else min(starting, examples)
        self.overhead = (
            cost.reading(read, length)
            + BESIDE_STEPS * self._exporting(cost, length)
            + SAVING_SECONDS * encoder.megabytes * validations
        )

        epoch_steps = examples * cost.tokens(length) / FINE_TUNING_TOKENS
        steps = math.ceil(max(ENOUGH_EPOCHS * epoch_steps, ENOUGH_STEPS))
        self.step = TRAINING_COST * FINE_TUNING_TOKENS * cost.seconds_per_token
        self.sound = self.step * max(SOUND_EPOCHS * epoch_steps, SOUND_STEPS)
        self.training: dict[str, Any] = {"validations": validations, "max_steps": steps}
        self.training |= {"max_length": length} if length else {}
        self._fitted = self.step * BLENDED_EPOCHS * epoch_steps

    def _exporting(self, cost: EncoderCost, length: int | None) -> float:
        """Where the probe has shown that an export takes longer than estimated, that counts."""
        of_probe = self.schedule.record.measured.get("overheads", {}).get(PROBE, 0.0)
        shown = of_probe - cost.reading(self.schedule.tested, length)
        return float(max(EXPORT_COST * cost.load_seconds, shown))

    def fits(self, refits: bool) -> float:
        """Return the steps of all its fits, as a multiple of the first one's."""
        corpus = self.schedule.job.corpus
        if corpus.folds:
            return corpus.folds + 1
        return 2 + len(corpus.valid) / self.schedule.examples if refits else 1

    def needs(self, seconds_a_fit: float) -> float:
        job = self.schedule.job
        return self.overhead + self.fits(needs_refit(job.recipe, job.corpus)) * seconds_a_fit

    def offer(self, choice: EncoderChoice, for_student: float) -> None:
        """Sound training comes first, then a refit, then a student's time, and then more steps."""
        schedule, name = self.schedule, self.name
        job, runs = schedule.job, schedule.runs()
        seconds = schedule.left() / runs - self.overhead
        refits = job.recipe.shared.training.refit and seconds >= self.fits(True) * self.sound
        refits |= name != TUNED and needs_refit(job.recipe, job.corpus)
        fits = self.fits(refits)
        if name == TUNED and seconds - for_student < fits * self.sound:
            for_student = 0.0
        fewest = fits * (self.step * FEWEST_STEPS if name == TUNED else self.sound)
        if seconds - for_student < fewest:
            needed = runs * (self.overhead + fewest)
            is_gap = name == TUNED and TUNED_LARGE not in schedule.record.entries
            lack_time(schedule, name, KINDS[name], needed, is_gap, runs * for_student)
            return
        try:
            source = choice.fetch(self.encoder)
        except UnavailableError as error:
            schedule.leave_out(name, KINDS[name], str(error))
            return
        training, seconds = self.training | {"refit": refits}, seconds - for_student
        blend = job.recipe.task.drafting.blend(job.corpus)
        if blend and seconds >= fits * self._fitted:
            training["blend"] = blend
        entry = {"pretrained": source, **self.entry, "training": training}
        offer(schedule, name, entry, seconds, f"Fine-tuned {self.encoder.name}")


def offer_tuned(
    schedule: Schedule,
    wanted: Collection[str],
    choice: EncoderChoice,
    encoder: Pretrained,
    cost: EncoderCost,
) -> None:
    """With few examples a larger encoder is worth more than a student, or than the usual one."""
    usual, runs = FineTuning(schedule, TUNED, encoder, cost), schedule.runs()
    for_student = STUDENT_SHARE * schedule.clock.total / runs if STUDENT in wanted else 0.0
    has_larger = TUNED_LARGE in wanted and encoder == ENGLISH
    larger = FineTuning(schedule, TUNED_LARGE, LARGER_ENGLISH, cost.times(LARGER_ENGLISH.cost))
    is_few, spare = schedule.examples <= FEW_EXAMPLES, schedule.left() / runs
    spare -= larger.needs(larger.sound)
    displaces = is_few and 0 <= spare < usual.needs(usual.step * usual.training["max_steps"])
    if has_larger and displaces and TUNED not in schedule.record.entries:
        larger.offer(choice, 0.0)
        if TUNED_LARGE in schedule.record.entries:
            if TUNED in wanted:
                reason = f"the time sufficed for one fine-tuned encoder, and went to {TUNED_LARGE}"
                schedule.leave_out(TUNED, KINDS[TUNED], reason)
            return
    if TUNED in wanted:
        usual.offer(choice, for_student)
    if has_larger:
        larger.offer(choice, 0.0 if is_few else for_student)
