"""Data sets by name: generated, or downloaded on first use and checked by SHA-256."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pooch

from training.data.generated import digits, weather
from training.data.generated.dates import generate_dates
from training.data.generated.reviews import generate_reviews
from training.tasks.multi_label.goemotions import read_goemotions
from training.tasks.regress import stsb
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example

log = logging.getLogger(__name__)


class Download(NamedTuple):
    path: str  # below the data folder
    sha256: str
    url: str


class DataSet(NamedTuple):
    tasks: tuple[str, ...]
    parts: Mapping[str, list[str]] = {}  # the files of train, valid and test
    columns: Mapping[str, Any] = {}
    parallel: bool = False  # A part's two files are its source and its target.
    phrases: bool = False  # The training examples are all the phrases of some sentences.
    most_words: int | None = None  # Longer sentences are not in it, and its test files are one set.
    most_examples: int | None = None  # Only the first so many of its training files are in it.
    generate: Callable[..., Mapping[str, Sequence[Example]]] | None = None  # from its files, if any


def _parts(pattern: str, **names: str) -> dict[str, list[str]]:
    return {part: [pattern.format(one) for one in text.split()] for part, text in names.items()}


def _multi30k(pair: str, pattern: str = "multi30k/{}.{}.gz") -> DataSet:
    stems = {"train": "train", "valid": "val", "test": "test_2016_flickr"}
    parts = {
        part: [pattern.format(stem, language) for language in pair.split("-")]
        for part, stem in stems.items()
    }
    return DataSet(("translate", "pretrain"), parts, parallel=True)


_LINES = Path(__file__).with_name("downloads.tsv").read_text(encoding="utf-8").splitlines()
DOWNLOADS = {one.path: one for one in (Download(*line.split("\t")) for line in _LINES)}

DATA_SETS = {
    "dates": DataSet(("translate",), generate=generate_dates),
    "weather": DataSet(("translate",), {}, weather.COLUMNS, generate=weather.generate_weather),
    "reviews": DataSet(("classify",), generate=generate_reviews),
    "read-digits": DataSet(
        ("translate",), {"train": digits.FILES}, digits.COLUMNS, generate=digits.generate_strips
    ),
    "mnist": DataSet(("generate-images",), {"train": digits.FILES}),
    **{f"multi30k-{pair}": _multi30k(pair) for pair in ("en-de", "de-en", "en-fr", "fr-en")},
    "multi30k-2000-en-de": _multi30k("en-de")._replace(most_examples=2000),
    # Lower-cased and tokenised, as papers score it.
    "multi30k-tok-en-de": _multi30k("en-de", "multi30k-tok/{}.lc.norm.tok.{}"),
    # SST-2's test labels are not public, so papers report on its development set.
    "sst2": DataSet(
        ("classify",),
        _parts("sst2/{}.tsv", train="train", test="dev"),
        {"text": "sentence"},
        phrases=True,
    ),
    "sick": DataSet(
        ("classify",),
        _parts("sick/SICK_{}.txt", train="train", valid="trial", test="test_annotated"),
        {"text": "sentence_A", "text_pair": "sentence_B", "label": "entailment_judgment"},
    ),
    "banking77": DataSet(
        ("classify",), _parts("banking77/{}.csv", train="train", test="test"), {"label": "category"}
    ),
    "stsb": DataSet(
        ("regress",),
        _parts("stsb/stsb-en-{}.csv", train="train", valid="dev", test="test"),
        stsb.COLUMNS,
        generate=stsb.read_stsb,
    ),
    "goemotions": DataSet(
        ("multi-label",),
        _parts(
            "goemotions/{}", train="train.tsv", valid="dev.tsv", test="test.tsv", names="labels.txt"
        ),
        generate=read_goemotions,
    ),
    "ud-pos": DataSet(
        ("tag",),
        _parts(
            "ud/{}.conllu",
            train="en_ewt-ud-train",
            valid="en_ewt-ud-dev",
            test="en_ewt-ud-test de_gsd-ud-test es_gsd-ud-test",
        ),
    ),
    "uner-pt": DataSet(
        ("tag",),
        _parts(
            "ner/{}.iob2",
            train="pt_bosque-ud-train",
            valid="pt_bosque-ud-dev",
            test="pt_bosque-ud-test en_ewt-ud-test de_pud-ud-test",
        ),
    ),
    "uner-en": DataSet(("tag",), _parts("ner/en_ewt-ud-{}.iob2", train="dev", test="test")),
    # Its training file is left out, to show what a few hundred summaries teach.
    "dialogsum": DataSet(
        ("summarize",),
        _parts("dialogsum/dialogsum.{}.jsonl", train="dev", test="test"),
        {
            "source": "dialogue",
            "target": "summary",
            "references": ["summary1", "summary2", "summary3"],
        },
    ),
    "xquad": DataSet(("answer",), {"train": ["xquad/xquad.en.json"]}),
    "wikitext2": DataSet(
        ("pretrain", "language-model"),
        _parts("wikitext2/{}.txt", train="train", valid="valid", test="test"),
    ),
    "craft": DataSet(
        ("parse",),
        {
            part: [path for path in DOWNLOADS if path.startswith(f"trees/{folder}/")]
            for part, folder in (("train", "train"), ("valid", "dev"), ("test", "test"))
        },
        most_words=40,
    ),
    "influenza": DataSet(
        ("forecast",),
        {"train": ["timeseries/national_illness.csv"]},
        {"time": "date", "value": "% WEIGHTED ILI"},
    ),
    "etth1": DataSet(
        ("forecast",),
        {"train": ["timeseries/ETTh1.csv"]},
        {"time": "date", "value": ["HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL", "OT"]},
    ),
}


def fetch_data_set(name: str) -> dict[str, list[Path]]:
    """The files of each of train, valid and test that it has."""
    parts = DATA_SETS[name].parts.items()
    return {part: [fetch(DOWNLOADS[path]) for path in paths] for part, paths in parts}


def fetch(file: Download) -> Path:
    folder = Path(os.environ.get("ZOO_DATA") or pooch.os_cache("attention-zoo")).expanduser()
    path = folder / file.path
    if path.exists():  # Left to pooch, a file that differs would be replaced.
        if pooch.file_hash(str(path)) != file.sha256:
            raise InputError(f"{path} is not the published file. Move it away to download that.")
        return path
    log.info(f"Downloading {file.url}")
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(file.url, file.sha256, path.name, path.parent, progressbar=True)
    except ValueError as error:
        raise InputError(
            f"{file.url} arrived with the wrong SHA-256 checksum, and was not kept. Try again."
        ) from error
    except OSError as error:
        raise InputError(
            f"could not download {file.url} ({type(error).__name__}). Check the network, or save "
            f"it as {path} yourself; ZOO_DATA names another data folder."
        ) from error
    return path
