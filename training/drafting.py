"""A first recipe for a user's files."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from training.guessing import guess
from training.loading import load_data
from training.recipe import TASKS, load_recipe, read_yaml
from training.series_corpus import usual_season
from zoo.data.columns import Columns
from zoo.errors import InputError
from zoo.options import unknown
from zoo.text.placeholders import pattern_of, placeholders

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


def draft_recipe(
    files: Sequence[Path], folder: Path, task: str | None, sheet: str | None, encoding: str | None
) -> str:
    """For a file in `folder`. It has passed the checks that a comparison starts with."""
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)
    found = guess(files, task, sheet, encoding)
    more = {
        key: one for key, one in {**found.data, "sheet": sheet, "encoding": encoding}.items() if one
    }
    lines = [f"# Guessed from {found.why}.", f"task: {found.task}"]
    if found.task == "forecast":
        series = Columns.parse(found.data["columns"]).read_series(files[0], sheet, encoding)
        lines.append(
            f"forecast: {_flow(_windows(series))}  # rows read, rows forecast, and rows in a cycle"
        )

    def with_data(start: Path) -> list[str]:
        data = _parts(files, found.paired, start) | more
        split = "  # A part that is missing (valid, test) is split off train."
        return [*lines, f"data:{split}", *(f"  {key}: {_flow(one)}" for key, one in data.items())]

    models = ["models:", *(f"  {one}" for one in MODELS[found.task])]
    corpus: Any = load_data(load_recipe(read_yaml("\n".join(with_data(Path()) + models))).shared)
    rest = []
    if found.task == "translate":
        targets = [one[-1] for one in corpus.valid]
        if sorted(len(one.split()) for one in targets)[len(targets) // 2] < SHORT:
            rest.append("metric: chrf  # BLEU needs more words between spaces. Or: exact_match.")
        if placeholders(pattern_of(True) or "", targets):
            rest.append(
                "tokenizer: {kind: bpe, size: 4000, protect: true}  # keeps placeholders whole"
            )
    examples = corpus.train.index if found.task == "forecast" else corpus.train
    small = len(list(itertools.islice(examples, SMALL))) < SMALL
    budget = "{minutes: 10}" if found.task == "generate-images" else "{minutes: 5}"
    if found.task != "generate-images" and small:
        budget = "{steps: 400}"
    rest.append(f"budget: {budget}  # for each model: minutes, steps or epochs")
    rest.append("seeds: [1]  # With [1, 2, 3] the verdict covers the luck of training too.")
    return "\n".join([*with_data(folder), *rest, *models, ""])


def _flow(value: Any) -> str:
    """As YAML on one line."""
    options: Any = dict(default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)
    options["default_style"] = '"' if "\\n" in repr(value) else None
    return str(yaml.safe_dump([value], **options)).strip()[1:-1]


def _parts(files: Sequence[Path], paired: bool, start: Path) -> dict[str, Any]:
    """By their names."""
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
