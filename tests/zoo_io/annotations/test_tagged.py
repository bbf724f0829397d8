import hypothesis
import hypothesis.strategies as st
import pytest

from savedmodels.metrics.labels import entities
from zoo import InputError
from zoo.data import read_tagged
from zoo_io.annotations.tagged import standard_tag


def test_ranges_and_empty_nodes_are_not_words(hard_inputs):
    assert read_tagged(hard_inputs / "ranges.conllu") == [
        ("Er geht zu dem # 10\u00a0000", "PRON VERB ADP DET SYM NUM")
    ]


def test_conll_2003_gives_its_last_column(hard_inputs):
    ((words, tags),) = read_tagged(hard_inputs / "conll2003.iob")
    assert words.split(" ") == ["Rain", "hit", "New", "Delhi", "#", "\u200b"]
    assert entities(tags) == {("LOC", 2, 3)}
    assert read_tagged(hard_inputs / "conll2003.iob", tag=2)[0][1] == "NN VBD NNP NNP SYM SYM"


@pytest.mark.parametrize(
    "text",
    [
        'Ann B-PER\n" O\n\nOslo B-LOC',
        '\ufeff\r\nAnn\tb-per\r\n""""\to\r\n\t\r\n\t\r\nOslo\tB-LOC \r\n',
        '# text = Ann\n1\tAnn\tB-PER\t-\tx\n2\t"\tO\t-\t-\n\n# id = 2\n1\tOslo\tB-LOC\t-\tx\n\n',
        'Ann\tB-PER\r"\tO\r\rOslo\tB-LOC\r',
        '# a note\nAnn   B-PER\n"     O\n\n\nOslo  B-LOC\n',
    ],
)
def test_every_layout_gives_the_same_sentences(tmp_path, text):
    (tmp_path / "t.iob").write_text(text, encoding="utf-8", newline="")
    assert read_tagged(tmp_path / "t.iob") == [('Ann "', "B-PER O"), ("Oslo", "B-LOC")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a O\nb O\nc\n", "line 3: 1 columns where other lines have 2"),
        ("a O\nb B-LOC\nc O\nd PER\n", "line 4: 'PER' is no tag"),
        ("a O\nb O\nc B-LOC d O\n", "line 3: 4 columns where other lines have 2"),
        ("a a DET\nb b NOUN\n", "any could hold the tags"),
        ("one\ntwo\n", "no tagged words"),
        ("1\ta" + "\t_" * 8, "column 4 has no tags"),
    ],
)
def test_a_faulty_file_gets_its_line(tmp_path, text, message):
    (tmp_path / "t.iob").write_text(text)
    with pytest.raises(InputError, match=message):
        read_tagged(tmp_path / "t.iob")


@pytest.mark.parametrize(
    ("name", "length", "expected"),
    [
        ("nested-entities.iob", 7, {("PER", 0, 1), ("ORG", 4, 5)}),
        ("bmes-tags.iob", 10, {("LOC", 5, 7)}),
        ("unprefixed-tags.iob", 14, {("PERSON", 5, 6), ("LOCATION", 12, 12)}),
        ("label-studio.conll", 6, {("PERSON", 0, 0), ("JOB_TITLE", 2, 3)}),
        ("lower-case-entity-types.iob", 5, {("PERSON", 0, 1), ("LOCATION", 4, 4)}),
    ],
)
def test_other_tools_files_give_their_entities(hard_inputs, name, length, expected):
    words, tags = read_tagged(hard_inputs / name)[0]
    assert len(words.split()) == len(tags.split()) == length
    assert entities(tags) == expected


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("a O O\nb B-ORG O\nc I-ORG B-LOC\n", "column 2, and left out column 3"),
        ("a O O\nb O B-ORG\nc B-LOC I-ORG\n", "column 3, and left out column 2"),
        ("a O O\nb B-ORG O\nc I-ORG O\n", "column 2, and left out column 3"),
        ("a O\nb B-ORG\nc I-ORG|B-LOC\n", "only the first, outer one"),
    ],
)
def test_nested_entities_give_the_outer_ones_and_a_note(tmp_path, caplog, text, note):
    (tmp_path / "t.iob").write_text(text)
    assert read_tagged(tmp_path / "t.iob") == [("a b c", "O B-ORG I-ORG")]
    assert note in caplog.text


def test_a_rare_tag_o_among_parts_of_speech_marks_no_entities(tmp_path):
    (tmp_path / "t.conll").write_text("I O\nsaw V\nthe D\nold A\nred A\nbus N\n")
    assert read_tagged(tmp_path / "t.conll")[0][1] == "O V D A A N"


# How each scheme spells the first, an inner and the last word of an entity, and a word alone.
SCHEMES = [
    ("B-{}", "I-{}", "I-{}", "B-{}"),
    ("B-{}", "M-{}", "E-{}", "S-{}"),
    ("B-{}", "M-{}", "E-{}", "W-{}"),
    ("b-{}", "i-{}", "l-{}", "u-{}"),
    ("B_{}", "I_{}", "I_{}", "B_{}"),
    ("{}-B", "{}-I", "{}-I", "{}-B"),
    ("{}", "{}", "{}", "{}"),
]


@hypothesis.settings(derandomize=True, max_examples=60, deadline=None)
@hypothesis.given(
    st.sampled_from(SCHEMES),
    st.lists(st.tuples(st.sampled_from(["PER", "creative-work"]), st.integers(1, 4)), min_size=1),
)
def test_every_scheme_gives_the_same_entities(tmp_path_factory, scheme, spans):
    first, inner, last, alone = scheme
    written, expected = [], set()
    for entity_type, length in spans:
        expected.add((entity_type.upper(), len(written), len(written) + length - 1))
        forms = [alone] if length == 1 else [first, *[inner] * (length - 2), last]
        written += [*(form.format(entity_type) for form in forms), "O", "O"]
    path = tmp_path_factory.mktemp("scheme") / "t.iob"
    path.write_text("".join(f"word {tag}\n" for tag in written))
    ((_, tags),) = read_tagged(path)
    assert entities(tags) == expected
    # A model's tags match the file's, whether it learnt them as written or as read.
    assert [*map(standard_tag, written)] == [*map(standard_tag, tags.split())] == tags.split()
