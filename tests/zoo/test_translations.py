"""TMX, XLIFF and PO, and placeholders."""

import hypothesis
import hypothesis.strategies as st
import pytest

import zoo
from zoo.text.placeholders import pattern_of, placeholders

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


WHOLE = ["%s", "%1$s", "%(count)d", "{0}", "{{ name }}", "${x}", '<g id="1,2">', "</g>", "&amp;"]


@pytest.fixture(scope="module")
def protecting():
    return zoo.text.learn_bpe([f"say {one} now" for one in WHOLE], 330, protect=True)


@hypothesis.given(st.lists(st.sampled_from([*WHOLE, " say ", "ü", " 50% so "]), min_size=1))
def test_a_placeholder_is_one_piece_and_text_comes_back(protecting, parts):
    text, wanted = "".join(parts).strip(), [one for one in parts if one in WHOLE]
    ids = protecting.encode([text]).to_tensor()
    pieces = [protecting.vocabulary[one].replace("▁", " ") for one in ids[0]]
    assert [one for one in pieces if one in WHOLE] == wanted
    assert sorted(placeholders(pattern_of(True), [text]).elements()) == sorted(wanted)
    assert protecting.decode(ids)[0].numpy().decode() == text
