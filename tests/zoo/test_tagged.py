import pytest

from savedmodels.label_metrics import entities
from zoo import InputError
from zoo.data import read_tagged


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
        ("a O\nb O\nc O\nd PER\n", "line 4: 'PER' is no tag"),
        ("a a DET\nb b NOUN\n", "any could hold the tags"),
        ("one\ntwo\n", "no tagged words"),
        ("1\ta" + "\t_" * 8, "column 4 has no tags"),
    ],
)
def test_a_faulty_file_gets_its_line(tmp_path, text, message):
    (tmp_path / "t.iob").write_text(text)
    with pytest.raises(InputError, match=message):
        read_tagged(tmp_path / "t.iob")
