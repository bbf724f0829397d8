"""TMX, XLIFF and PO, and placeholders."""

import hypothesis
import hypothesis.strategies as st
import pytest

import zoo
from zoo_io.text.placeholders import pattern_of, placeholders

TMX = """<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en-US"/><body>
<tu><tuv xml:lang="DE-de"><seg>Öffne <bpt i="1">&lt;b></bpt>%s<ept i="1">&lt;/b></ept></seg></tuv>
<tuv xml:lang="en-US"><seg>Open <!-- a note --><bpt i="1">&lt;b></bpt>%s<ept i="1">&lt;/b></ept>
</seg></tuv></tu>
<tu><tuv xml:lang="en-US"><seg>Alone</seg></tuv></tu></body></tmx>"""
XLIFF_1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en" target-language="de"><body><group><trans-unit id="1">
<source>Open <g id="1" ctype="bold">%s</g></source>
<target><mrk mtype="seg">Öffne <g id="1">%s</g></mrk></target>
<alt-trans><target>Anders</target></alt-trans></trans-unit></group>
<trans-unit id="2"><source>New</source><target state="new">New</target></trans-unit>
</body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de"><file>
<unit><segment><source>Open <ph id="1"/></source><target>Öffne <ph id="1"/></target></segment>
</unit><unit translate="no"><segment><source>A</source><target>A</target></segment></unit>
</file></xliff>"""
PO = r"""msgid ""
msgstr "Language: de_DE\nContent-Type: text/plain; charset=UTF-8\n"

msgid "Open "
"\"%s\"\n"
msgstr "Öffne \"%s\"\n"

#, fuzzy
msgid "Close"
msgstr "Zu"

#~ msgid "Old"
#~ msgstr "Alt"
"""


@pytest.mark.parametrize(
    ("name", "text", "rest"),
    [
        ("a.TMX", TMX, "<b>%s</b>"),
        ("a.xlf", XLIFF_1, '<g id="1">%s</g>'),
        ("a.xliff", XLIFF_2, '<ph id="1"/>'),
        ("a.po", PO, '"%s"'),
    ],
)
def test_finished_units_are_read_with_their_tags(tmp_path, caplog, name, text, rest):
    (tmp_path / name).write_text(text, encoding="utf-16" if text == TMX else "utf-8")
    assert zoo.data.read_translations(tmp_path / name) == [(f"Open {rest}", f"Öffne {rest}")]
    assert "left out 1 of 2 units" in caplog.text
    assert zoo.data.read_translations(tmp_path / name, ["de", "en"])[0][1] == f"Open {rest}"
    with pytest.raises(zoo.InputError, match="has no language 'fr'"):
        zoo.data.read_translations(tmp_path / name, ["en", "fr"])


def test_two_kinds_of_one_language_are_not_guessed_between(tmp_path):
    (tmp_path / "a.tmx").write_text(TMX.replace('"en-US"><seg>Alone', '"en-GB"><seg>A'), "utf-16")
    with pytest.raises(zoo.InputError, match="several languages like 'en'"):
        zoo.data.read_translations(tmp_path / "a.tmx", ["en", "de"])


OPEN, CLOSE, HELP = ("Open", "Öffnen"), ("Close", "Schließen"), ("Help", "Hilfe")
ARABIC = [("One file", "ملف واحد"), ("%d files", "%d ملفات")]
ORIGINAL_DATA = [
    ("Press <b>Start</b>, %s.", "Drücke <b>Start</b>, %s."),
    ("Ring\a twice", "Zweimal\a läuten"),
]


@pytest.mark.parametrize(
    ("name", "pairs", "left_out"),
    [
        ("segment-states.xlf", [OPEN, CLOSE, ("Print", "Drucken"), HELP], 1),
        ("unfinished-states.xlf", [OPEN, CLOSE, HELP], 3),
        ("untranslatable-group.xlf", [OPEN, CLOSE], 2),
        ("tracked-changes.sdlxliff", [("The car", "Das Auto")], 0),
        ("half-translated.sdlxliff", [("It rains.", "Es regnet.")], 1),
        ("large-embedded-original.sdlxliff.xz", [OPEN, CLOSE], 0),
        ("original-data.xlf", ORIGINAL_DATA, 0),
        ("source-language-on-units.tmx", [OPEN, CLOSE], 0),
        ("six-plural-forms.po", ARABIC, 0),
        ("declared-latin1.po", [OPEN, CLOSE], 0),
        ("iso-date-in-header.po", [OPEN, CLOSE], 0),
    ],
)
def test_other_tools_files_give_their_finished_pairs(hard_inputs, caplog, name, pairs, left_out):
    assert zoo.data.read_translations(hard_inputs / name) == pairs
    assert f"left out {left_out} of" in caplog.text if left_out else not caplog.text


@pytest.mark.parametrize(
    "unit",
    [
        '<group translate="no"><trans-unit>'
        "<source>A</source><target>B</target></trans-unit></group>",
        '<trans-unit mq:status="PreTranslated" mq:percent="85">'
        "<source>A</source><target>B</target></trans-unit>",
        '<trans-unit mq:status="PartiallyEdited"><source>A</source><target>B</target></trans-unit>',
        "<trans-unit><source>A</source>"
        '<target state-qualifier="leveraged-mt">B</target></trans-unit>',
        '<trans-unit><source>A</source><seg-source><mrk mtype="seg" mid="1_x0020_a">A</mrk>'
        '</seg-source><target><mrk mtype="seg" mid="1_x0020_a">B</mrk></target>'
        '<sdl:seg-defs><sdl:seg id="1 a" conf="Draft"/></sdl:seg-defs></trans-unit>',
    ],
)
def test_a_suggestion_counts_only_once_it_is_confirmed(tmp_path, unit):
    (tmp_path / "a.xlf").write_text(
        '<xliff xmlns:mq="MQXliff" xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"><file>'
        f'{unit}<trans-unit><source>C</source><target state="final" state-qualifier="fuzzy-match">'
        "D</target></trans-unit></file></xliff>"
    )
    assert zoo.data.read_translations(tmp_path / "a.xlf") == [("C", "D")]


RUSSIAN = "n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2"


@pytest.mark.parametrize(
    ("header", "singular", "expected"),
    [
        ("Plural-Forms: nplurals=2; plural=n>1;", "One file", ["form 0", "form 1"]),
        (f"Plural-Forms: nplurals=3; plural={RUSSIAN};", "%d file", ["form 0", "form 1"]),
        (f"Plural-Forms: nplurals=3; plural={RUSSIAN};", "One file", [None, "form 1"]),
        ("Plural-Forms: nplurals=1; plural=0;", "One file", [None, "form 0"]),
        ("Language: ar_EG", "One file", ["form 1", "form 3"]),
        ("Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;", "One file", ["form 0", "form 1"]),
    ],
)
def test_a_plural_is_paired_by_the_language_s_rule(tmp_path, header, singular, expected):
    forms = "".join(f'msgstr[{form}] "form {form}"\n' for form in range(6))
    (tmp_path / "a.po").write_text(
        f'msgid ""\nmsgstr "{header}\\n"\n\nmsgid "{singular}"\nmsgid_plural "%d files"\n{forms}'
    )
    pairs = dict(zoo.data.read_translations(tmp_path / "a.po"))
    assert [pairs.get(singular), pairs.get("%d files")] == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.po", b'msgid "a"\nmsgstr "b\n', "line 2: this is no comment"),
        ("a.po", b'msgid "a"\nmsgid "b"\nmsgstr "c"\n', "line 2: a second msgid"),
        ("a.po", b'msgid "a"\nmsgstr "\xd6"\n', "line 2: this is not utf-8 text"),
        ("a.tmx", b"<tmx><body>", "cannot be read as XML"),
        ("a.tmx", b"<xliff/>", "begins with <xliff>, not <tmx>"),
        ("a.xlf", b"<xliff>" + b"<g>" * 999 + b"</g>" * 999 + b"</xliff>", "over 256 deep"),
        ("a.xlf.gz", b"<xliff/>", "cannot be read"),
    ],
    ids=range(7),
)
def test_a_faulty_file_gets_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(zoo.InputError, match=message):
        zoo.data.read_translations(tmp_path / name)


WHOLE = ["%s", "%1$s", "%(count)d", "{0}", "{{ name }}", "${x}", '<g id="1,2">', "</g>", "&amp;"]


@pytest.fixture(scope="module")
def protecting():
    return zoo.text.learn_bpe([f"say {one} now" for one in WHOLE] + [*WHOLE], 330, protect=True)


@hypothesis.given(st.lists(st.sampled_from([*WHOLE, " say ", "ü", " 50% so "]), min_size=1))
def test_a_placeholder_is_one_piece_and_text_comes_back(protecting, parts):
    text, wanted = "".join(parts).strip(), [one for one in parts if one in WHOLE]
    ids = protecting.encode([text]).to_tensor()
    pieces = [protecting.vocabulary[one].replace("▁", " ") for one in ids[0]]
    assert [one for one in pieces if one in WHOLE] == wanted
    assert sorted(placeholders(pattern_of(True), [text]).elements()) == sorted(wanted)
    assert protecting.decode(ids)[0].numpy().decode() == text
