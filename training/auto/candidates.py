"""`models: auto`: choosing the candidates one after another, each by the time that is left."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

from training.auto import encoders
from training.auto.encoders import (
    ENGLISH,
    LARGER_ENGLISH,
    MULTILINGUAL,
    Pretrained,
    UnavailableError,
)
from training.auto.measuring import EncoderCost, measure_cost, sample_loss
from training.auto.schedule import Schedule
from training.loop.fitting import refitted_examples
from training.loop.job import ComparisonJob
from training.loop.teaching import default_augmented
from training.recipe.reading import read_yaml
from zoo_io.wording import duration

PROBE, TUNED, TUNED_LARGE, STUDENT = "probe", "tuned", "tuned-large", "student"
PROBES, TUNED_KIND = "frozen pretrained encoders", "fine-tuned pretrained encoders"

# Shares of the total.
FROM_NOTHING_SHARE = 0.05  # for the steps of each such model, where a pretrained one will follow
PROBE_SHARE = 0.2  # for embedding the training examples
STUDENT_SHARE = 0.27
FEWEST_STUDENT_SECONDS = 45  # of steps

# Of a text's words, the share that the English encoder knows whole.
SURELY_ENGLISH, LIKELY_ENGLISH, SURELY_OTHER = 0.88, 0.7, 0.3
SAMPLED_TEXTS = 2000

SHORTER_LENGTHS = (1024, 512, 256, 128)  # at which texts are cut if there is no time to read more
FEWEST_PROBE_EXAMPLES = 500
TRAINING_COST = 3.6  # of a token, as a multiple of reading it
TRACING_COST = 2.0  # of building a model and its training step, as a multiple of loading it
EXPORT_SECONDS, SAVING_SECONDS = 0.12, 0.03  # for each megabyte
TUNING_EPOCHS, TUNING_TOKENS = 4, 512
FEWEST_TUNING_STEPS, ENOUGH_TUNING_STEPS = 40, 100
FEW_EXAMPLES = 5000
LOADING_TEACHER_SECONDS = 8
AUGMENTING_SHARE, MOST_AUGMENTED_TIMES = 0.45, 20  # of a student's time; times the given texts
STUDENT_STEPS = 10  # times those that are enough without a teacher
LONGER = 1.5  # times the earlier minutes, from which a larger total trains a model again


def from_nothing(job: ComparisonJob) -> dict[str, Any]:
    """Return the entries of the models that `auto` always holds."""
    lines = job.recipe.task.drafting.model_lines(job.corpus)
    return dict(read_yaml("\n".join(lines)))


def candidate_names(job: ComparisonJob) -> list[str]:
    task = job.recipe.task
    further = [PROBE] * task.has_probes + [TUNED, TUNED_LARGE] * task.drafting.tries_pretrained
    return [*from_nothing(job), *further, *[STUDENT] * bool(task.drafting.student)]


class Candidates:
    """Offers the cheap candidates first. Each is trained before the next one's budget is set."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.job, self.record = schedule, schedule.job, schedule.record
        self.task, self.corpus = self.job.recipe.task, self.job.corpus
        self.has_total = math.isfinite(schedule.clock.total)
        self.wanted = set(self.job.only or candidate_names(self.job)) & {*candidate_names(self.job)}
        self._sources: dict[Pretrained, str] = {}

    def run(self, is_open: bool) -> None:
        """Run the models that were chosen before and, if the plan `is_open`, choose further ones."""
        for name in list(self.record.entries):
            self.schedule.run(name)
        if not is_open:
            return self.schedule.run_label_check()
        has_encoder = self._reach_an_encoder()
        self._offer_from_nothing(has_encoder)
        encoder = self._choose_encoder() if has_encoder else None
        if encoder and PROBE in self.wanted:
            self._offer_probe(encoder)
        self.schedule.run_label_check()
        if encoder and TUNED in self.wanted:
            self._offer_tuned(TUNED, encoder, self._cost)
        if encoder == ENGLISH and TUNED_LARGE in self.wanted and self.has_total:
            self._offer_tuned(TUNED_LARGE, LARGER_ENGLISH, self._cost.times(LARGER_ENGLISH.cost))
        if STUDENT in self.wanted and self.has_total:
            self._offer_student()
        return None

    # Models from nothing.

    def _offer_from_nothing(self, has_encoder: bool) -> None:
        schedule, drafting = self.schedule, self.task.drafting
        entries = {name: one for name, one in from_nothing(self.job).items() if name in self.wanted}
        steps = drafting.enough_steps(self.corpus)
        total = schedule.clock.total / schedule.runs()
        for waiting, (name, entry) in zip(range(len(entries), 0, -1), entries.items(), strict=True):
            left = schedule.left(waiting) / schedule.runs()
            if (
                not has_encoder
                and total >= drafting.seconds_for_a_student
                and STUDENT in self.wanted
            ):
                left -= STUDENT_SHARE * total
            seconds = left / waiting - schedule.overhead(left / waiting)
            seconds = min(seconds, FROM_NOTHING_SHARE * total) if has_encoder else seconds
            training = {"validations": 4} if has_encoder or self.corpus.folds else {}
            training |= {"max_steps": steps} if steps else {}
            self._add(name, entry | {"training": training}, seconds, "Trained from nothing")

    def _add(self, name: str, entry: Mapping[str, Any], seconds: float, work: str) -> None:
        """Run a candidate with these seconds of steps, unless an earlier one was as good as that."""
        if not self.has_total:
            training = {k: v for k, v in entry.get("training", {}).items() if k != "max_steps"}
            if name not in self.record.entries:
                budget = self.job.recipe.shared.budget
                self.schedule.add(name, {**entry, "training": training}, f"{work} for {budget}.")
            return
        minutes = self.schedule.minutes(seconds)
        if name in self.record.entries:
            if not self._would_gain(name, minutes):
                return
            name = f"{name}-{self.record.total_minutes:g}min"
        described = f"{work}, with at most {duration(60 * minutes)} for its steps."
        self.schedule.add(name, {**entry, "budget": {"minutes": minutes}}, described)

    def _would_gain(self, name: str, minutes: float) -> bool:
        """Return whether a larger total gives much more time to a model that ran out of it."""
        entries = self.record.entries
        if f"{name}-{self.record.total_minutes:g}min" in entries:
            return False
        latest = [other for other in entries if other == name or _is_longer(other, name)][-1]
        had = entries[latest].get("budget", {}).get("minutes", math.inf)
        spent = sum(system.train_seconds or 0 for system in self.schedule.systems[latest][:1])
        ran_out = spent * max(self.corpus.folds, 1) > 0.9 * 60 * had
        return ran_out and minutes >= LONGER * had

    # Pretrained encoders.

    def _fetch(self, encoder: Pretrained) -> str:
        if encoder not in self._sources:
            with self.schedule.clock.paused():
                self._sources[encoder] = encoders.fetch(encoder)
            facts = {"megabytes": encoder.megabytes, "licence": encoder.licence}
            self.record.downloads[encoder.name] = facts
        return self._sources[encoder]

    def _reach_an_encoder(self) -> bool:
        """Return whether there is any. If so, `_sources` has those among which to choose."""
        if not self.wanted & {PROBE, TUNED, TUNED_LARGE}:
            return False
        failures = []
        for encoder in (ENGLISH, MULTILINGUAL):
            if encoder == MULTILINGUAL and ENGLISH in self._sources and self._is_english():
                break
            try:
                self._fetch(encoder)
            except UnavailableError as error:
                failures.append(str(error))
        if not self._sources:
            for name, kind in ((PROBE, PROBES), (TUNED, TUNED_KIND)):
                if name in self.wanted and name not in self.record.entries:
                    self.schedule.leave_out(name, kind, failures[0], is_gap=True)
        elif failures and MULTILINGUAL not in self._sources:
            kind = "multilingual encoders, which this text may need,"
            self.schedule.leave_out("multilingual", kind, failures[0], is_gap=True)
        elif failures:
            self.schedule.leave_out("english", "English encoders", failures[0])
        return bool(self._sources)

    @functools.cached_property
    def _english_share(self) -> float:
        sample = self.corpus.with_training(self.corpus.train).sampled(SAMPLED_TEXTS)
        texts = itertools.chain(*(row[: self.task.free_texts(sample)] for row in sample.train))
        return encoders.english_share(self._sources[ENGLISH], texts)

    def _is_english(self) -> bool:
        return self._english_share >= (SURELY_ENGLISH if self.task.has_probes else LIKELY_ENGLISH)

    def _choose_encoder(self) -> Pretrained:
        """Choose between the English and the multilingual encoder, and measure its speed."""
        if self.record.encoder and encoders.ENCODERS[self.record.encoder] in self._sources:
            self._cost = EncoderCost(**self.record.measured["encoder"])
            return encoders.ENCODERS[self.record.encoder]
        self.record.stages.pop("measuring", None)
        with self.schedule.stage("measuring", "") as stage:
            rivals, why = list(self._sources), "the only encoder at hand"
            if ENGLISH in self._sources:
                why = f"since {self._english_share:.0%} of the words are in the English vocabulary"
                is_foreign = self._english_share < SURELY_OTHER or not self.task.has_probes
                rivals = rivals[-1:] if is_foreign else rivals
            costs, losses = {}, dict.fromkeys(rivals, 0.0)
            for rival in rivals:
                features = {"features": "probe"} if self.task.has_probes else {}
                recipe = self.job.preview({"pretrained": self._sources[rival], **features})
                costs[rival] = measure_cost(self.job, recipe)
                if len(rivals) > 1:
                    losses[rival] = sample_loss(self.job, recipe, costs[rival])
            encoder = min(rivals, key=losses.__getitem__)
            if len(rivals) > 1:
                first, second = sorted(losses.values())
                why = f"whose probe had the lower loss on a sample ({first:.3g} to {second:.3g})"
            self._cost = costs[encoder]
            speed = 1 / self._cost.reading(1)
            stage["description"] = (
                f"Chose {encoder.name}, {why}. It reads {speed:,.0f} texts a second."
            )
            self.record.encoder = encoder.name
            self.record.measured["encoder"] = dataclasses.asdict(self._cost)
        return encoder

    @functools.cached_property
    def _examples(self) -> int:
        return sum(1 for _ in self.corpus.train)

    @property
    def _validated(self) -> int:
        """The examples that one validation reads, over all folds."""
        return self._examples if self.corpus.folds else len(self.corpus.valid)

    def _offer_probe(self, encoder: Pretrained) -> None:
        if PROBE in self.record.entries:
            return None
        schedule, cost, total = self.schedule, self._cost, self.schedule.clock.total
        exporting = schedule.runs() * (2 * cost.load_seconds + EXPORT_SECONDS * encoder.megabytes)
        # The label check reads the test examples once more.
        others = (schedule.runs() + 1) * schedule.tested + self._validated * (not self.corpus.folds)
        fewest = self._examples if self.corpus.folds else min(self._examples, FEWEST_PROBE_EXAMPLES)
        for length in (None, *SHORTER_LENGTHS):
            seconds = schedule.left() - exporting - cost.reading(others, length)
            affordable = seconds / cost.reading(1, length)
            if affordable >= fewest * (1 if length == SHORTER_LENGTHS[-1] else 2):
                break
        if affordable < fewest:
            needed = exporting + cost.reading(others + fewest, length)
            return self._lack_time(PROBE, PROBES, needed, is_gap=True)
        entry: dict[str, Any] = {"pretrained": self._sources[encoder], "features": "probe"}
        count = max(min(affordable, PROBE_SHARE * total / cost.reading(1, length)), fewest)
        read = "every training example"
        if count < self._examples:
            entry["probe_examples"] = int(float(f"{count:.2g}"))
            read = f"{entry['probe_examples']:,} training examples, as time allowed"
        if length and max(cost.lengths) > length:
            entry["training"] = {"max_length": length}
            read += f", cut to {length} tokens"
        return schedule.add(PROBE, entry, f"Embedded {read}, and fitted a linear head.")

    def _offer_tuned(self, name: str, encoder: Pretrained, cost: EncoderCost) -> None:
        schedule, folds = self.schedule, self.corpus.folds
        probe = self.record.entries.get(PROBE, {})
        length = probe.get("training", {}).get("max_length")
        epoch_steps = self._examples * cost.tokens(length) / TUNING_TOKENS
        steps = math.ceil(max(TUNING_EPOCHS * epoch_steps, ENOUGH_TUNING_STEPS))
        step_seconds = TRAINING_COST * TUNING_TOKENS * cost.seconds_per_token * max(folds, 1)
        validations = 1 if self._validated < FEW_EXAMPLES / 10 or folds else 2

        entry: dict[str, Any] = {"freeze_embeddings": True, **self.task.drafting.tuned(self.corpus)}
        is_embedded = (name == TUNED and bool(probe)) or entry.get("head") == "random"
        starting = min(self._examples, probe.get("probe_examples", FEW_EXAMPLES))
        if self.task.has_probes and entry.get("head") != "random":
            is_partial = "probe_examples" in probe or not is_embedded
            entry |= (
                {"probe_examples": starting} if is_partial and starting < self._examples else {}
            )
        read: float = validations * self._validated + schedule.tested
        read += starting * (self.task.has_probes and not is_embedded)
        if self.job.recipe.shared.training.refit and not folds:
            read += TRAINING_COST * refitted_examples(self._validated)
        overhead = (
            cost.reading(read, length)
            + cost.load_seconds * (TRACING_COST * (1 + folds) + 2)
            + encoder.megabytes * (EXPORT_SECONDS + SAVING_SECONDS * validations)
        )
        seconds = schedule.left() / schedule.runs() - overhead
        fewest = step_seconds * (FEWEST_TUNING_STEPS if name == TUNED else 0.75 * steps)
        if STUDENT in self.wanted and self.has_total:  # The best model comes before a small one.
            for_student = STUDENT_SHARE * schedule.clock.total / schedule.runs()
            is_ample = seconds - for_student >= 0.75 * steps * step_seconds
            seconds -= for_student if is_ample or name == TUNED_LARGE else 0
        if seconds < fewest:
            kind = TUNED_KIND if name == TUNED else "larger pretrained encoders"
            return self._lack_time(name, kind, schedule.runs() * (overhead + fewest), name == TUNED)
        try:
            entry = {"pretrained": self._fetch(encoder), **entry}
        except UnavailableError as error:
            return schedule.leave_out(name, "larger pretrained encoders", str(error))
        entry["training"] = {"validations": validations, "max_steps": steps}
        entry["training"] |= {"max_length": length} if length else {}
        return self._add(name, entry, seconds, f"Fine-tuned {encoder.name}")

    # A student.

    def _offer_student(self) -> None:
        schedule, teacher = self.schedule, self.schedule.best_on_validation() or "no model"
        models, folds, runs = self.job.recipe.models, self.corpus.folds, self.schedule.runs()
        if teacher not in models or (
            self.task.drafting.tries_pretrained and not models[teacher].pretrained
        ):
            reason = f"{teacher} was best on validation data, and is small already"
            return schedule.leave_out(STUDENT, "students", reason)
        answering = self._seconds_per_answer(teacher)
        given = self._examples + len(self.corpus.unlabelled) + len(self.corpus.valid)
        overhead = schedule.overhead() + LOADING_TEACHER_SECONDS * (1 + folds)
        if (
            folds and not models[teacher].is_probe
        ):  # Each fold needs a teacher that has not seen it.
            overhead += self.record.stages[teacher]["seconds"] / runs
        asking = given * answering * max(folds, 1)
        seconds = schedule.left() / runs - overhead - asking
        if seconds < FEWEST_STUDENT_SECONDS:
            needed = runs * (overhead + asking + FEWEST_STUDENT_SECONDS)
            return self._lack_time(STUDENT, "students", needed)
        entry = {**self.task.drafting.student, "teacher": teacher}
        if default_augmented(self.corpus):
            each = answering * (1 + folds)
            count = min(AUGMENTING_SHARE * seconds / each, MOST_AUGMENTED_TIMES * given)
            entry["augment"] = int(float(f"{count:.2g}"))
            seconds -= entry["augment"] * each
        steps = self.task.drafting.enough_steps(self.corpus)
        entry["training"] = {"validations": 4} | (
            {"max_steps": STUDENT_STEPS * steps} if steps else {}
        )
        return self._add(STUDENT, entry, 0.95 * seconds, f"Learnt from the outputs of {teacher}")

    def _seconds_per_answer(self, name: str) -> float:
        """Return what the model's export took in scoring or, without that, a generous guess."""
        outputs = [
            out for one in self.schedule.systems[name] for out in (one.outputs or {}).values()
        ]
        if outputs and outputs[0].sentences_per_second:
            return 1.2 / outputs[0].sentences_per_second  # The export runs two batches at once.
        return self._cost.reading(1) if self.job.recipe.models[name].pretrained else 0.01

    def _lack_time(self, name: str, kind: str, needed: float, is_gap: bool = False) -> None:
        if name not in self.record.entries:
            with_folds = f" with its {self.corpus.folds} folds" * bool(self.corpus.folds)
            left = duration(max(self.schedule.left(), 0))
            reason = f"it needs about {duration(needed)}{with_folds}, and {left} were left for it"
            self.schedule.leave_out(name, kind, reason, is_gap)


def _is_longer(name: str, base: str) -> bool:
    """Return whether this is the name that a larger total gives to the candidate `base`."""
    return re.fullmatch(rf"{re.escape(base)}-[\d.e+]+min", name) is not None
