"""Choosing between the English and the multilingual encoder, by measuring on the user's data."""

import dataclasses
import functools
import itertools
import logging

from training.auto import encoders, measuring
from training.auto.encoders import Pretrained, UnavailableError
from training.auto.measuring import EncoderCost
from training.auto.schedule import Schedule

# Of a text's words, the share that the English encoder knows whole.
SURELY_ENGLISH, LIKELY_ENGLISH, SURELY_OTHER = 0.88, 0.7, 0.3
SAMPLED_TEXTS = 2000

log = logging.getLogger(__name__)


class EncoderChoice:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule, self._job, self._record = schedule, schedule.job, schedule.record
        self._task = self._job.recipe.task
        self.sources: dict[Pretrained, str] = {}  # those at hand, each as `NAME@COMMIT`

    def fetch(self, encoder: Pretrained) -> str:
        """Make sure that the cache has an encoder, with the clock stopped."""
        if encoder not in self.sources:
            with self._schedule.clock.paused():
                self.sources[encoder] = encoders.fetch(encoder)
            facts = {"megabytes": encoder.megabytes, "licence": encoder.licence}
            self._record.downloads[encoder.name] = facts
        return self.sources[encoder]

    def reach(self) -> str | None:
        """Fetch the encoders that may suit the text. If there is none to be had, return why."""
        failures = {}
        for encoder in (encoders.ENGLISH, encoders.MULTILINGUAL):
            if not (self.sources and self._is_english()):
                try:
                    self.fetch(encoder)
                except UnavailableError as error:
                    failures[encoder] = str(error)
        if not self.sources:
            return failures[encoders.ENGLISH]
        for name, encoder in (
            ("English", encoders.ENGLISH),
            ("multilingual", encoders.MULTILINGUAL),
        ):
            self._record.left_out.pop(f"the {name} encoder", None)
            if encoder in failures:
                is_gap = encoder == encoders.MULTILINGUAL  # The English one cannot stand in for it.
                kind = f"{name} encoders"
                self._schedule.leave_out(f"the {name} encoder", kind, failures[encoder], is_gap)
        return None

    def choose(self) -> tuple[Pretrained, EncoderCost]:
        """Return the encoder that fits the text better, and its speed on this machine."""
        record = self._record
        for encoder in (encoder for encoder in self.sources if encoder.name == record.encoder):
            return encoder, EncoderCost(**record.measured["encoder"])
        record.stages.pop("measuring", None)
        with self._schedule.stage("measuring", "") as stage:
            encoder, cost, why = self._measured()
            speed = f"It reads {1 / cost.reading(1):,.0f} texts a second."
            stage["description"] = f"Chose {encoder.name}, {why}. {speed}"
            log.info(stage["description"])
            record.encoder, record.measured["encoder"] = encoder.name, dataclasses.asdict(cost)
        return encoder, cost

    def _measured(self) -> tuple[Pretrained, EncoderCost, str]:
        rivals, why = list(self.sources), "the only encoder at hand"
        if encoders.ENGLISH in rivals:
            why = f"since {self._english_share:.0%} of the words are in the English vocabulary"
            if self._english_share < SURELY_OTHER or not self._task.has_probes:
                rivals = rivals[-1:]
        costs, losses = {}, {}
        for rival in rivals:
            features = {"features": "probe"} if self._task.has_probes else {}
            recipe = self._job.preview({"pretrained": self.sources[rival], **features})
            costs[rival] = measuring.measure_cost(self._job, recipe)
            if rivals[1:]:
                losses[rival] = measuring.sample_loss(self._job, recipe, costs[rival])
        best = min(losses, key=losses.__getitem__, default=rivals[0])
        if losses:
            own, other = sorted(losses.values())
            why = f"whose probe had the lower loss on a sample ({own:.3g} against {other:.3g})"
        return best, costs[best], why

    @functools.cached_property
    def _english_share(self) -> float:
        corpus = self._job.corpus
        sample = corpus.with_training(corpus.train).sampled(SAMPLED_TEXTS)
        texts = itertools.chain(*(row[: self._task.free_texts(sample)] for row in sample.train))
        return encoders.english_share(self.sources[encoders.ENGLISH], texts)

    def _is_english(self) -> bool:
        """A task without probes cannot compare the encoders, so the words alone decide."""
        return self._english_share >= (SURELY_ENGLISH if self._task.has_probes else LIKELY_ENGLISH)
