"""`zoo predict` on PO, XLIFF and TMX files."""

import re
from xml.sax.saxutils import escape

import hypothesis
import hypothesis.strategies as st
import pytest
from babel.messages.pofile import read_po
from lxml import etree

import zoo
from savedmodels.runtime.decoding import Decoding
from savedmodels.tasks.translate.documents import predict_document
from zoo_io.documents.translations import units_of

CODE = r"<[^>]*>|%\w|&\w+;"


class Translator:
    """Stands for an export. By default it writes capitals, and keeps tags and placeholders."""

    sources = {}

    def __init__(self, translate=None, languages=()):
        self.translate = translate or self.capitalise
        self.description = {"recipe": {"data": {"languages": languages}}}

    @staticmethod
    def capitalise(text):
        return re.sub(f"({CODE})|.", lambda found: found[1] or found[0].upper(), text)

    def texts(self, output, texts):
        return [self.translate(text) for text in texts]

    def warn_of_cuts(self, *arguments):
        return 0


def finished(path):
    return {text for unit in units_of(path) for text in unit.values() if text}


@pytest.fixture(scope="module")
def fill(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")

    def fill(name, text, translate=None, encoding="utf-8", languages=()):
        (folder / name).write_bytes(text.encode(encoding))
        filled = predict_document(Translator(translate), folder / name, languages)
        # What the model wrote is not taken for a finished translation, nor translated again.
        before = finished(folder / name)
        (folder / name).write_bytes(filled)
        assert finished(folder / name) <= before
        assert predict_document(Translator(), folder / name, languages) == filled
        return filled.decode(encoding)

    return fill


def sides(text):
    """Return a file before and after it is filled in. «a¦b» is a before, and b after."""
    return [re.sub("«(.*?)¦(.*?)»", side, text, flags=re.DOTALL) for side in (r"\1", r"\2")]


PO = r"""# A comment   that stays.
msgid ""
msgstr "Language: ru\nContent-Type: text/plain; charset=UTF-8\n"

#: main.c:1
«¦#, fuzzy
»#| msgid "Older"
msgctxt "menu"
msgid "Open "
"\"%s\"\n"
msgstr "«¦OPEN \"%s\"\n»"

#, fuzzy
#~ msgid "Old"
#~ msgstr ""

#,«¦ fuzzy,» c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] "«¦%d FILES»"
msgstr[1] "%d файла"
msgstr[2] "«¦%d FILES»"

msgid "Done"
msgstr   "Готово"

#, fuzzy
msgid "First\nline\n\n  Second"
msgstr "«¦FIRST LINE\n\n  SECOND»"
"""
XLIFF_1 = """<?xml version='1.0'?><!DOCTYPE xliff [<!ENTITY app "<b>Zoo</b>">]>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"><!-- <target/> -->
<file source-language='en' target-language="de" original="a>b"><body>
  <trans-unit id="1" approved=«'yes'¦"no"»>
    <source>Open <g id="1" ctype="bold">&app;</g> &amp; <ph id="2">&lt;br></ph>go</source>«¦
    <target state="needs-review-translation" state-qualifier="mt-suggestion">OPEN \
<g id="1" ctype="bold">&app;</g> &amp; <ph id="2">&lt;br></ph>GO</target>»
    <note>Größe</note>
  </trans-unit>
  <trans-unit id="2"><source><![CDATA[a < b]]></source><target state=«"new" />¦\
"needs-review-translation" state-qualifier="mt-suggestion">A &lt; B</target>»</trans-unit>
  <trans-unit id="3"><source>Done</source><target>Fertig&#x21;</target></trans-unit>
  <group translate="no"><trans-unit id="4"><source>Name</source><target/></trans-unit></group>
</body></file></xliff>"""
XLIFF_2 = """<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"«¦ trgLang="de"»>
<x:file><x:unit><x:originalData><x:data id="d">%s</x:data></x:originalData>
<x:segment«¦ state="initial" subState="zoo:machine-translated"»><x:source>Ring<x:cp hex="0007"/> \
<x:ph id="1" dataRef="d"/> <x:mrk id="m" translate="no">Zoo</x:mrk></x:source>«¦<x:target>RING\
<x:cp hex="0007"/> <x:ph id="1" dataRef="d"/> <x:mrk id="m" translate="no">Zoo</x:mrk></x:target>»\
</x:segment><x:ignorable><x:source> </x:source></x:ignorable></x:unit></x:file></x:xliff>"""
TRADOS = """<xliff xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"><file><trans-unit>
<source>a. b. c.</source><seg-source><mrk mtype="seg" mid="1">a.</mrk> \
<mrk mtype="seg" mid="2">b.</mrk> <mrk mtype="seg" mid="3">c.</mrk></seg-source>
<target><mrk mtype="seg" mid="1">x.</mrk> <mrk mtype="seg" mid="2"«/>¦>B.</mrk>» \
<mrk mtype="seg" mid="3"/></target><sdl:seg-defs><sdl:seg id="1" conf="Translated"/>
<sdl:seg id="2"«¦ conf="Draft" origin="mt"»/><sdl:seg id="3" locked="true"/></sdl:seg-defs>
</trans-unit><trans-unit><source><g id="1">d</g></source>\
<seg-source><g id="1"><mrk mtype="seg" mid="4">d</mrk></g></seg-source>\
«¦<target><g id="1"><mrk mtype="seg" mid="4">D</mrk></g></target>»
<sdl:seg-defs><sdl:seg id="4"«¦ conf="Draft" origin="mt"»/></sdl:seg-defs></trans-unit>
</file></xliff>"""
MEMOQ = """<xliff xmlns:mq="MQXliff"><file><trans-unit mq:status="«NotStarted¦MachineTranslated»">
<source>a</source><target>« ¦A»</target></trans-unit>
<trans-unit mq:locked="locked"><source>b</source><target/></trans-unit></file></xliff>"""
TMX = """<tmx version="1.4"><header srclang="en"/><body>
<tu><tuv xml:lang="de-DE"><seg>Fertig</seg></tuv><tuv xml:lang="en-US"><seg>Done</seg></tuv></tu>
<tu>
  <tuv xml:lang="en-US"><seg><bpt i="1">&lt;b></bpt>a<ept i="1">&lt;/b></ept></seg></tuv>«¦
  <tuv xml:lang="de-DE"><prop type="x-state">needs-review</prop><seg><bpt i="1">&lt;b></bpt>A\
<ept i="1">&lt;/b></ept></seg></tuv>»
</tu>
<tu><tuv xml:lang="en-US"><seg>b</seg></tuv><tuv xml:lang="de-DE">\
«<seg/>¦<prop type="x-state">needs-review</prop><seg>B</seg>»</tuv></tu>
</body></tmx>"""
FILES = {
    "a.po": PO,
    "1.xlf": XLIFF_1,
    "2.xlf": XLIFF_2,
    "a.sdlxliff": TRADOS,
    "a.mqxliff": MEMOQ,
    "a.tmx": TMX,
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("mark", "newline", "encoding"),
    [("", "\n", "utf-8"), ("\ufeff", "\r\n", "utf-8"), ("\ufeff", "\r\n", "utf-16-be")],
)
def test_empty_targets_are_filled_and_every_other_byte_stays(fill, name, mark, newline, encoding):
    before, after = sides(mark + FILES[name].replace("\n", newline))
    languages = ["en", "de"] if name == "2.xlf" else []
    assert fill(name, before, encoding=encoding, languages=languages) == after


def unit_of(source):
    return f"<xliff><file><trans-unit><source>{source}</source></trans-unit></file></xliff>"


def target_of(text):
    return re.search("<target[^>]*>(.*)</target>", text, re.DOTALL)[1]


@pytest.mark.parametrize(
    ("answer", "is_whole"),
    [
        ('<g id="2">y</g> %s <g id="1">x</g>', True),
        ('<g id="1">x <g id="2">y</g></g> %s', True),
        ('</g>x<g id="1"> <g id="2">y</g> %s', False),
        ('<g id="1">x</g> <g id="2">y</g>', False),
        ('<g id="1">x</g> <g id="2">y</g> %s %d', False),
        ("", False),
    ],
)
def test_codes_may_move_but_are_never_lost(fill, caplog, answer, is_whole):
    source = '<g id="1">a</g> <g id="2">b</g> %s'
    filled = fill("a.xlf", unit_of(source), lambda text: answer if text == source else text.upper())
    assert target_of(filled) == (answer if is_whole else '<g id="1">A</g> <g id="2">B</g> %s')
    assert ("piece by piece" not in caplog.text) == is_whole


PIECES = ['<g id="1">', "</g>", '<x id="2"/>', "%s", "<", "&", '"', "\\", "]]>", "\a", "\n", " ä"]


@hypothesis.given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_answer_gives_a_valid_file_with_the_source_s_codes(fill, answer):
    filled = fill("a.xlf", unit_of('a <g id="1">b <x id="2"/></g>%s'), lambda _: answer)
    target = etree.fromstring(filled).find(".//target")
    assert sorted(code.tag for code in target.iterdescendants()) == ["g", "x"]
    assert "".join(target.itertext()).count("%s") == 1
    filled = fill("a.po", 'msgid "a %s\\n"\nmsgstr ""\n', lambda _: answer)
    message = read_po(filled.split("\n"), abort_invalid=True)["a %s\n"]
    assert message.fuzzy and message.string.count("%s") == 1 and message.string.endswith("\n")


def test_a_narrow_encoding_loses_no_character(fill, tmp_path):
    latin = '<?xml version="1.0" encoding="ISO-8859-1"?>' + unit_of(escape("é"))
    assert target_of(fill("a.xlf", latin, lambda _: "ä€", "latin-1")) == "ä&#8364;"
    header = (
        'msgid ""\nmsgstr "Content-Type: text/plain; charset={}\\n"\n\n{}msgid "é"\nmsgstr "{}"'
    )
    (tmp_path / "a.po").write_text(header.format("ISO-8859-1", "", ""), "latin-1")
    for answer, charset in [("ä", "ISO-8859-1"), ("я", "UTF-8")]:
        filled = predict_document(Translator({"é": answer}.get), tmp_path / "a.po")
        assert filled == header.format(charset, "#, fuzzy\n", answer).encode(charset)


@pytest.mark.parametrize(
    ("name", "languages", "decoding", "message"),
    [
        ("1.xlf", ["en", "fr"], None, "from en to de, not from en to fr"),
        ("1.xlf", ["de", "en"], None, "from en to de, not from de to en"),
        ("a.po", ["en", "de"], None, "translated to ru, not from en to de"),
        ("2.xlf", [], None, "has no `trgLang`"),
        ("a.tmx", ["fr", "de"], None, "has no language 'fr'"),
        ("a.po", [], Decoding(n_best=2), "Leave out --n-best"),
    ],
)
def test_a_decodingthat_does_not_fit_is_refused(tmp_path, name, languages, decoding, message):
    (tmp_path / name).write_text(sides(FILES[name])[0])
    with pytest.raises(zoo.InputError, match=message):
        predict_document(Translator(languages=languages), tmp_path / name, decoding=decoding)


def test_a_memory_gains_a_new_language(fill):
    filled = fill("a.tmx", sides(TMX)[0], languages=["en", "pt_BR"])
    assert filled.count('<tuv xml:lang="pt-BR">') == 3


@pytest.mark.slow
def test_the_command_fills_a_file_with_an_export_s_translations(run_zoo, exported, tmp_path):
    before, after = sides('«¦#, fuzzy\n»msgid "one two three"\nmsgstr "«¦eins zwei drei»"\n')
    (tmp_path / "de.po").write_text(before)
    status, out, _ = run_zoo("predict", exported, tmp_path / "de.po", "--languages", "en,de")
    assert (status, out) == (0, after)
