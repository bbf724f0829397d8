import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo import InputError
from zoo.data import read_lines, read_parallel
from zoo_io.text.lines import MAX_LINE_CHARACTERS, decode_lines

FOUR = [
    ("A dog runs on the beach.", "Ein Hund läuft am Strand."),
    ("Two cafés face the square.", "Zwei Cafés liegen am Platz."),
    ('She said "stop", twice.', "Sie sagte zweimal „Halt“."),
    ("The price rose by 5 €.", "Der Preis stieg um 5 €."),
]


@pytest.mark.parametrize(
    "name", ["clean", "bom-crlf", "no-final-newline", "utf16", "trailing-blank-lines"]
)
@pytest.mark.parametrize("compressed", [False, True])
def test_files_as_people_save_them_give_the_same_pairs(hard_inputs, tmp_path, name, compressed):
    target = hard_inputs / f"{name}.de"
    if compressed:
        (tmp_path / "t.de.gz").write_bytes(gzip.compress(target.read_bytes()))
        target = tmp_path / "t.de.gz"
    for keep_blank in (False, True):
        pairs = read_parallel(hard_inputs / "clean.en", target, keep_blank=keep_blank)
        assert (list(pairs), list(pairs), len(pairs)) == (FOUR, FOUR, 4)


def test_only_a_line_feed_ends_a_line(hard_inputs):
    pairs = list(read_parallel(hard_inputs / "clean.en", hard_inputs / "inner-separators.de"))
    assert [(source, " ".join(target.split())) for source, target in pairs] == FOUR
    assert pairs[1][1] == "Zwei Cafés liegen\ram Platz."


def test_another_encoding_is_refused_until_it_is_named(hard_inputs):
    files = hard_inputs / "clean.en", hard_inputs / "cp1252.de"
    with pytest.raises(InputError, match=r"cp1252\.de, line 1: .*`encoding` key"):
        read_parallel(*files)
    assert list(read_parallel(*files, encoding="cp1252")) == FOUR
    with pytest.raises(InputError, match="unknown encoding 'klingon'"):
        read_parallel(*files, encoding="klingon")


def test_unequal_files_give_both_counts(hard_inputs):
    with pytest.raises(InputError, match=r"clean\.en has 4 lines but .*short\.de has 3"):
        read_parallel(hard_inputs / "clean.en", hard_inputs / "one-line-short.de")


def test_a_blank_line_is_left_out_of_training_and_kept_in_a_test_set(hard_inputs, caplog):
    files = hard_inputs / "blank-line.en", hard_inputs / "clean.de"
    assert list(read_parallel(*files, keep_blank=True))[1] == ("", FOUR[1][1])
    assert not caplog.text
    assert list(read_parallel(*files)) == [FOUR[0], *FOUR[2:]]
    assert "left out 1 of 4 pairs" in caplog.text
    assert "line 2" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (b"\n \r\n", "is empty"),
        (b"a\rb\rc\rd\r", "carriage returns"),
        (b"a\nb\n\xff\n", "line 3: this is not utf-8"),
        ("ab\nc\n".encode("utf-16-le"), "line 1: this is not utf-8"),
        (gzip.compress(b"a\nb\n" * 100)[:-12], "damaged or cut off"),
        (b"a\n" + b"b" * (MAX_LINE_CHARACTERS + 1), "line 2: longer than the limit"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_its_fault(hard_inputs, tmp_path, content, message):
    if content is not None:
        (tmp_path / "bad.de").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.de.*{message}"):
        read_parallel(hard_inputs / "clean.en", tmp_path / "bad.de")


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (b"one\ntw\0o\nthree\n", ["one", "two", "three"]),
        (b"a\0\n\0\nb\tc\0\r\n", ["a", "", "b\tc"]),
        (b"a file padded at its end\n" + b"\0" * 500, ["a file padded at its end"]),
        ("two\0 stray ones in a café\0".encode(), ["two stray ones in a café"]),
    ],
)
def test_a_stray_nul_is_dropped(content, lines):
    assert list(decode_lines(io.BytesIO(content), "name")) == lines


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["a\nb\n", "A dog runs.", "Собака\nбежит\n", "कुत्ता आया\r\nघर\r\n"])
def test_utf16_without_a_mark_is_refused_until_it_is_named(text, encoding):
    with pytest.raises(InputError, match="this is not utf-8 text"):
        list(decode_lines(io.BytesIO(text.encode(encoding)), "name"))
    named = decode_lines(io.BytesIO(text.encode(encoding)), "name", encoding.replace("6-", "6"))
    assert list(named) == text.splitlines()


def test_a_line_longer_than_one_read_is_whole(tmp_path):
    lines = ["é" * 100_001, "b"]
    (tmp_path / "long").write_text("\n".join(lines), encoding="utf-8")
    assert list(read_lines(tmp_path / "long")) == lines


@pytest.mark.slow
@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\n\r\ufeff")), min_size=1),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([("", "utf-8"), *(("\ufeff", e) for e in ("utf-8", "utf-16-le", "utf-16-be"))]),
)
def test_any_lines_come_back(lines, end, form):
    mark, encoding = form
    content = (mark + "".join(line + end for line in lines)).encode(encoding)
    assert list(decode_lines(io.BytesIO(content), "name")) == lines
