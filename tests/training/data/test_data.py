import functools
import gzip
import hashlib
import http.server
import os
import threading
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from training.data import catalogue
from training.data.generated.dates import generate_dates
from training.data.loading import load_corpus
from training.data.splits import (
    Stream,
    split,
    split_by_label,
    split_contiguously,
    without_sub_phrases,
)
from training.recipe.schema import Data
from zoo import InputError


@given(st.lists(st.tuples(st.text("aAb ", max_size=4), st.text("xy", max_size=2)), min_size=5))
def test_a_split_loses_nothing_and_keeps_duplicates_together(pairs):
    def sources(part):
        return {" ".join(source.lower().split()) for source, _ in part}

    assume(len(sources(pairs)) > 2)
    train, held = split(Stream([pairs]), ["test", "valid"])
    parts = [list(train), held["test"], held["valid"]]
    assert all(parts)
    assert sorted(pair for part in parts for pair in part) == sorted(pairs)
    assert sum(len(sources(part)) for part in parts) == len(sources(pairs))
    assert sorted(split(Stream([pairs[::-1]]), ["test", "valid"])[1]["test"]) == sorted(parts[1])


def test_a_tenth_and_at_most_a_thousand_sentences_are_held_out():
    for count, expected in ((200, 20), (30_000, 1000)):
        _, held = split(Stream([[(str(n), "x") for n in range(count)]]), ["valid"])
        assert len(held["valid"]) == expected
    with pytest.raises(InputError, match="too few to split off"):
        split(Stream([[("a", "b")] * 9]), ["valid"])


@given(st.lists(st.integers(1, 400), min_size=2, max_size=4).filter(lambda sizes: sum(sizes) > 30))
def test_labels_are_split_in_proportion_and_all_stay_in_training(sizes):
    examples = [
        (f"{label} {n}", str(label)) for label, size in enumerate(sizes) for n in range(size)
    ]
    train, held = split_by_label(Stream([examples]), ["test", "valid"])
    assert sorted([*train, *held["test"], *held["valid"]]) == sorted(examples)
    assert len({label for _, label in train}) == len(sizes)
    for part in held.values():
        counts = [sum(one == str(label) for _, one in part) for label in range(len(sizes))]
        assert counts == pytest.approx([size / 10 for size in sizes], abs=2)


def test_running_text_gives_up_its_last_lines():
    lines = [(str(n) if n % 2 else "",) for n in range(40)]
    train, held = split_contiguously(Stream([lines]), ["test", "valid"])
    assert ([*train], held["valid"], held["test"]) == (lines[:33], lines[33:37], lines[37:])


def test_no_part_of_a_held_out_sentence_stays_in_training():
    sentence = "it is a long and very dull film about nothing at all"
    texts = [sentence, sentence[3:], "very dull", "dull", "very good", "all right"]
    train, held = without_sub_phrases([(text, "0") for text in texts], 5)
    assert (held["valid"], train) == ([(sentence, "0")], [("very good", "0"), ("all right", "0")])


def test_stars_match_many_files_and_pair_them_by_name(tmp_path):
    folder = tmp_path / "odd [1]"
    folder.mkdir()
    for stem in ("b.en", "a", ".hidden"):
        for side in ("en", "de"):
            (folder / f"{stem}.{side}.gz").write_bytes(gzip.compress(f"{stem} {side}\n".encode()))
    files = {"source": folder / "*.en.gz", "target": folder / "*.de.gz"}
    data = Data.parse(dict.fromkeys(("train", "valid", "test"), files))
    assert list(load_corpus(data, "translate").train) == [("a en", "a de"), ("b.en en", "b.en de")]
    (folder / "a.de.gz").rename(folder / "c.de.gz")
    with pytest.raises(InputError, match=r"data\.train: .*c\.de\.gz has no partner"):
        load_corpus(data, "translate")
    with pytest.raises(InputError, match="no file matches"):
        load_corpus(Data.parse({"train": folder / "*.txt"}), "pretrain")


def test_a_translator_reads_a_tables_columns(tmp_path):
    (tmp_path / "t.tsv").write_text("EN\tDE\na dog\tein Hund\n")
    parts = dict.fromkeys(("train", "valid", "test"), tmp_path / "t.tsv")
    corpus = load_corpus(
        Data.parse(parts | {"columns": {"source": "en", "target": "de"}}), "translate"
    )
    assert list(corpus.train) == [("a dog", "ein Hund")]


def test_the_encoding_key_stands_beside_the_files_or_above_them(hard_inputs):
    clean = {"source": hard_inputs / "clean.en", "target": hard_inputs / "clean.de"}
    windows = clean | {"target": hard_inputs / "cp1252.de"}
    expected = load_corpus(Data.parse({"train": clean}), "translate").digests()
    for data in (
        {"train": windows, "encoding": "cp1252"},
        {"train": windows | {"encoding": "cp1252"}},
    ):
        assert load_corpus(Data.parse(data), "translate").digests() == expected


def test_no_generated_day_occurs_twice():
    dates = generate_dates()
    days = [day for part in dates.values() for _, day in part]
    assert len(days) == len(set(days))
    assert all(day[:4] in text and str(int(day[8:])) in text for text, day in dates["test"])
    assert dates == generate_dates()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The catalogue's Multi30k, with small stand-in files on a local server."""
    site = tmp_path / "site"
    site.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        for path in catalogue.DOWNLOADS:
            name = Path(path).name
            (site / name).write_text(f"{name} one\n{name} two\n")
            digest = hashlib.sha256((site / name).read_bytes()).hexdigest()
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            monkeypatch.setitem(catalogue.DOWNLOADS, path, catalogue.Download(path, digest, url))
        monkeypatch.setenv("ZOO_DATA", str(tmp_path / "data"))
        yield site
        server.shutdown()


def test_data_is_downloaded_once_with_progress(served, tmp_path, capsys):
    first = catalogue.fetch_data_set("multi30k-de-en")
    assert first["valid"] == [tmp_path / f"data/multi30k/val.{side}.gz" for side in ("de", "en")]
    assert first["valid"][0].read_text() == "val.de.gz one\nval.de.gz two\n"
    assert "100%" in capsys.readouterr().err
    for file in served.iterdir():
        file.unlink()
    assert catalogue.fetch_data_set("multi30k-de-en") == first


def test_a_wrong_or_missing_download_is_refused_and_not_kept(served, tmp_path):
    (served / "train.en.gz").write_text("cut o")
    with pytest.raises(InputError, match="wrong SHA-256"):
        catalogue.fetch_data_set("multi30k-en-de")
    (served / "train.en.gz").unlink()
    with pytest.raises(InputError, match=r"could not download .* save it as .*train\.en\.gz"):
        catalogue.fetch_data_set("multi30k-en-de")
    assert not list((tmp_path / "data/multi30k").iterdir())


def test_a_local_file_that_differs_is_not_replaced(served):
    path = catalogue.fetch_data_set("multi30k-en-de")["train"][0]
    path.write_text("edited")
    with pytest.raises(InputError, match="not the published file"):
        catalogue.fetch_data_set("multi30k-en-de")
    assert path.read_text() == "edited"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes", "labels"),
    [
        ("multi30k-en-de", [29_000, 1_014, 1_000], 0),
        ("multi30k-fr-en", [29_000, 1_014, 1_000], 0),
        ("sick", [4_500, 500, 4_927], 3),
        ("stsb", [5_749, 1_500, 1_379], 0),
        ("goemotions", [43_410, 5_426, 5_427], 28),
        ("ud-pos", [12_544, 2_001, 2_077, 977, 427], 17),
        ("uner-pt", [7_018, 1_172, 1_167, 2_077, 1_000], 7),
    ],
)
def test_real_data_is_read_whole(name, sizes, labels, needs):
    needs(os.environ.get("ZOO_DATA"), "needs the public data sets in the folder ZOO_DATA")
    corpus = load_corpus(Data(name=name), catalogue.DATA_SETS[name].tasks[0])
    tests = [len(test.sources) for test in corpus.tests]
    assert [sum(1 for _ in corpus.train), len(corpus.valid), *tests] == sizes
    assert len(getattr(corpus, "labels", ())) == labels
