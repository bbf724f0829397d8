"""A first recipe for a user's files."""

import itertools
import logging
import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from training.auto.guessing import guess
from training.data.loading import load_data
from training.recipe.loading import TASKS, load_recipe, read_yaml
from training.recipe.schema import TokenizerSettings
from training.tasks.forecast.corpus import usual_season
from zoo.text.learn import RESERVED
from zoo_io.errors import InputError
from zoo_io.options import unknown
from zoo_io.series.reading import read_series
from zoo_io.tables.labelled import Example
from zoo_io.text.placeholders import pattern_of, placeholders
from zoo_io.text.scripts import split_words
from zoo_io.wording import listed

PARTS = {"valid": "valid|validation|val|dev", "test": "test"}
GRU, TRANSFORMER = "architecture: rnn, cell: gru", "architecture: transformer, preset: tiny"
ENCODERS = [
    f"gru: {{{GRU}}}",
    f"transformer: {{{TRANSFORMER}}}",
    "# bert: {pretrained: google/bert_uncased_L-2_H-128_A-2}  # downloads a model of English",
]
WRITERS = [f"gru: {{{GRU}, attention: additive}}", f"transformer: {{{TRANSFORMER}}}"]
MODELS = {
    "translate": WRITERS,
    "parse": WRITERS,
    "classify": ENCODERS,
    "tag": ENCODERS,
    "pretrain": ["roberta: {architecture: roberta, preset: tiny}"],
    "language-model": ["lstm: {architecture: rnn}", "gpt: {architecture: gpt, preset: tiny}"],
    "forecast": [
        f"gru: {{{GRU}, width: 32, attention: additive}}",
        "transformer: {architecture: transformer, width: 32, feed_forward: 64}",
    ],
    "generate-images": [
        "sagan: {architecture: sagan}",
        "plain: {architecture: sagan, attention: false}",
    ],
}
SMALL = 5000  # examples
SHORT = 4  # words, under which BLEU is blind
SAMPLED_EXAMPLES = 100_000
LARGEST_VOCABULARY = 16_000

log = logging.getLogger(__name__)


def draft_recipe(
    files: Sequence[Path], folder: Path, task: str | None, sheet: str | None, encoding: str | None
) -> str:
    """Return a recipe to be saved in `folder`, which has passed a comparison's first checks."""
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)
    found = guess(files, task, sheet, encoding)
    more = {
        key: one for key, one in {**found.data, "sheet": sheet, "encoding": encoding}.items() if one
    }
    lines = [f"# Guessed from {found.why}.", f"task: {found.task}"]
    if found.unread:
        note = f"This recipe does not read the {listed('column', [*map(repr, found.unread)])}."
        log.warning(f"{files[0]}: {note}")
        lines.insert(1, f"# {note}")
    if found.task == "forecast":
        time = found.data["columns"]["time"]
        series = read_series(files[0], time, [], sheet=sheet, encoding=encoding)  # only its times
        lines.append(
            f"forecast: {_flow(_windows(series))}  # rows read, rows forecast, and rows in a cycle"
        )

    def with_data(start: Path) -> list[str]:
        data = _parts(files, found.paired, start) | more
        split = "  # A part that is missing (valid, test) is split off train."
        return [*lines, f"data:{split}", *(f"  {key}: {_flow(one)}" for key, one in data.items())]

    models = ["models:", *(f"  {one}" for one in MODELS[found.task])]
    corpus: Any = load_data(load_recipe(read_yaml("\n".join(with_data(Path()) + models))).shared)
    targets = [example[-1] for example in corpus.valid] if found.task == "translate" else []
    rest = _metric_line(targets) if targets else []
    if found.task not in ("forecast", "generate-images"):
        rest += _tokenizer_line(corpus.train, targets)
    examples = corpus.train.index if found.task == "forecast" else corpus.train
    small = len(list(itertools.islice(examples, SMALL))) < SMALL
    budget = "{minutes: 10}" if found.task == "generate-images" else "{minutes: 5}"
    if found.task != "generate-images" and small:
        budget = "{steps: 400}"
    rest.append(f"budget: {budget}  # for each model: minutes, steps or epochs")
    rest.append("seeds: [1]  # With [1, 2, 3] the verdict covers the luck of training too.")
    return "\n".join([*with_data(folder), *rest, *models, ""])


def _metric_line(targets: Sequence[str]) -> list[str]:
    """Return a translator's line for `metric`, if most of its targets are too short for BLEU."""
    median = sorted(len(split_words(target)) for target in targets)[len(targets) // 2]
    return ["metric: chrf  # BLEU needs four words or more. Or: exact_match."] * (median < SHORT)


def _tokenizer_line(examples: Iterable[Example], targets: Sequence[str]) -> list[str]:
    """Return the line for `tokenizer`, unless the default suits these texts."""
    characters: set[str] = set()
    for example in itertools.islice(examples, SAMPLED_EXAMPLES):
        characters.update(*example)
    settings: dict[str, Any] = {"kind": "bpe", "size": TokenizerSettings().size}
    reasons = []
    # Single characters get at most half of a vocabulary, and any others are spelt in bytes.
    needed = RESERVED + 2 * (len(characters) + 1)
    if needed > settings["size"]:
        settings["size"] = min(math.ceil(needed / 1000) * 1000, LARGEST_VOCABULARY)
        reasons.append(f"the text has {len(characters):,} different characters")
    if placeholders(pattern_of(True) or "", targets):
        settings["protect"] = True
        reasons.append("`protect` keeps placeholders whole")
    return [f"tokenizer: {_flow(settings)}  # {'; '.join(reasons)}"] if reasons else []


def _flow(value: Any) -> str:
    """Return a value as YAML on one line."""
    options: Any = dict(default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)
    options["default_style"] = '"' if "\\n" in repr(value) else None
    return str(yaml.safe_dump([value], **options)).strip()[1:-1]


def _parts(files: Sequence[Path], paired: bool, start: Path) -> dict[str, Any]:
    """Sort files into `train`, `valid` and `test` by their names, with paths from `start` on."""
    paths = [Path(os.path.relpath(path.resolve(), start.resolve())).as_posix() for path in files]
    parts: dict[str, list[Any]] = {"train": [], "valid": [], "test": []}
    for number in range(0, len(files), 1 + paired):
        words = re.split(r"[^a-z]+", files[number].name.lower())
        named = (part for part, names in PARTS.items() if {*names.split("|")} & {*words})
        pair = dict(zip(("source", "target"), paths[number : number + 2], strict=False))
        parts[next(named, "train") if len(files) > 1 + paired else "train"].append(
            pair if paired else paths[number]
        )
    if not parts["train"]:
        raise InputError(
            "by their names, these are all validation or test files. Add one to train on."
        )
    return {part: one[0] if len(one) == 1 else one for part, one in parts.items() if one}


def _windows(series: Any) -> dict[str, int]:
    season = usual_season(series.index) if len(series) > 1 else 1
    season = season if season <= len(series) // 2 else 1
    horizon = max(min(season if 1 < season <= 24 else 4, len(series) // 30), 1)
    return {
        "history": max(min(4 * horizon, len(series) // 5), 1),
        "horizon": horizon,
        "season": season,
    }
