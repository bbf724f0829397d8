"""Other answers than a model's best: n-best lists and samples."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Self

import pydantic

from savedmodels.runtime.exported import Exported
from zoo_io.errors import InputError
from zoo_io.exports.search_settings import MAX_BEAM, Sampling
from zoo_io.options import Options


class Decoding(Options):
    """How a model writes. Its outputs are the likeliest, unless `sampling` draws them."""

    n_best: int | None = pydantic.Field(default=None, ge=1, le=MAX_BEAM)
    sampling: Sampling | None = None

    @classmethod
    def of(cls, n_best: int | None, sampling: Mapping[str, Any]) -> Self | None:
        """Check a command's flags. Return None if none of them is given."""
        given = {key: value for key, value in sampling.items() if value is not None}
        if n_best is None and not given:
            return None
        return cls.parse({"n_best": n_best, "sampling": Sampling.parse(given) if given else None})

    def check(self, model: Exported) -> None:
        if not model.offers("generate"):
            raise InputError(f"a model for {model.task} writes no text to sample or to list.")
        if self.sampling and not model.offers("sample"):
            raise model.lacks("cannot sample", "Export its .keras file again.")

    def answers(self, model: Exported, *texts: Sequence[str]) -> list[str]:
        """For each text its output, or with `n_best` a JSON list of outputs and their scores."""
        found = self._drawn(model, *texts) if self.sampling else self._best(model, *texts)
        if self.n_best is None:
            return [outputs[0][0].decode() for outputs in found]
        return [
            json.dumps(
                [
                    {"text": text.decode(), "score": round(float(score), 4)}
                    for text, score in outputs
                    if score > float("-inf")
                ],
                ensure_ascii=False,
            )
            for outputs in found
        ]

    def _best(self, model: Exported, *texts: Sequence[str]) -> list[list[Any]]:
        longest = model.description["limits"]["max_length"]
        search = {"max_length": longest, **model.description["search"], "n_best": self.n_best}
        found = model.call("generate", *texts, **search)
        return [list(zip(one["text"], one["score"], strict=True)) for one in found]

    def _drawn(self, model: Exported, *texts: Sequence[str]) -> list[list[Any]]:
        assert self.sampling
        settings, first = self.sampling.model_dump(exclude={"seed"}), self.sampling.seed
        seeds = range(first, first + (self.n_best or 1))
        draws = [model.call("sample", *texts, **settings, seed=seed) for seed in seeds]
        return [[(one["text"], one["score"]) for one in own] for own in zip(*draws, strict=True)]
