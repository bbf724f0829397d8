"""A recipe's `data.columns`: further references, and labels across several files."""

import json

import pytest

from savedmodels.runtime.columns import columns_to_read
from savedmodels.runtime.evaluation_files import EvaluationFiles
from savedmodels.tasks.registry import SCORING
from training.data.loading import load_corpus
from training.recipe.loading import load_recipe
from training.recipe.schema import Data
from training.tasks.registry import TRAINING
from zoo import InputError
from zoo_io.columns import Columns
from zoo_io.tables.table import FileSettings

ROWS = [(f"dog {n}", f"Hund {n}", f"Köter {n}", f"Tier {n}" * (n % 2)) for n in range(40)]


@pytest.fixture
def table(tmp_path):
    rows = [("en", "de1", "de2", "de3"), ("", "no", "source", "here"), *ROWS]
    (tmp_path / "t.csv").write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
    return tmp_path / "t.csv"


def read_to_score(path, task, exports, columns):
    """Return the test set that `zoo evaluate` reads, given its exports' descriptions."""
    files = EvaluationFiles(
        test=path,
        references=[],
        links=None,
        settings=FileSettings(),
        columns=columns_to_read(Columns, exports, columns),
        given_columns=columns,
        descriptions=exports,
    )
    return SCORING[task].read_test(files)[0]


def rows_of(test):
    return list(zip(test.sources, test.references, *test.more_references, strict=True))


@pytest.mark.parametrize(
    "columns",
    [
        {"target": "de1", "references": ["de2", "de3"]},
        {"target": "de1", "references": ["de1", "de2", "de3"]},
        {"references": ["de1", "de2", "de3"]},
    ],
)
def test_references_stay_with_their_row_through_a_split_and_its_file(table, tmp_path, columns):
    columns = {"source": "en", **columns}
    assert rows_of(read_to_score(table, "translate", [], columns)) == ROWS
    corpus = load_corpus(Data.parse({"train": table, "columns": columns}), "translate")
    tested = rows_of(corpus.tests[0])
    assert len(tested) == 4
    assert set(tested) <= set(ROWS)
    TRAINING["translate"].save_made(corpus, tmp_path)
    assert rows_of(read_to_score(tmp_path / "test.jsonl", "translate", [], columns)) == tested

    one_reference = Data.parse({"train": table, "columns": {"source": "en", "target": "de1"}})
    assert corpus.digests() == load_corpus(one_reference, "translate").digests()


def test_only_the_test_data_needs_the_references(table, tmp_path):
    (tmp_path / "train.csv").write_text("en,de1\n" + "".join(f"a {n},b {n}\n" for n in range(20)))
    columns = {"source": "en", "target": "de1", "references": ["de2", "de3"]}
    data = {"train": tmp_path / "train.csv", "test": table, "columns": columns}
    assert rows_of(load_corpus(Data.parse(data), "translate").tests[0]) == ROWS
    with pytest.raises(InputError, match="the test data has no column 'de2'"):
        load_corpus(Data.parse(data | {"test": tmp_path / "train.csv"}), "translate")


def test_evaluate_insists_only_on_the_references_that_it_was_given(table, caplog):
    columns = {"source": ["en"], "target": ["de1"], "references": ["de2", "de4"]}
    with pytest.raises(InputError, match="has no column 'de4'"):
        read_to_score(table, "translate", [], columns)
    export = {"recipe": {"data": {"columns": columns}}}
    tested = read_to_score(table, "translate", [export], {})
    assert rows_of(tested) == [row[:3] for row in ROWS]
    assert "without the reference column 'de4'" in caplog.text


def test_labels_apart_in_training_stay_apart_in_a_small_test_set(tmp_path):
    def write(name, labels):
        rows = (json.dumps({"text": f"{name} {n}", "label": one}) for n, one in enumerate(labels))
        (tmp_path / name).write_text("\n".join(rows))
        return tmp_path / name

    test = write("test.jsonl", "CCCcg")
    data = Data.parse({"train": write("train.jsonl", "CcG" * 10), "test": test})
    corpus = load_corpus(data, "classify")
    assert (corpus.labels, corpus.tests[0].references) == (["C", "G", "c"], list("CCCcG"))
    tested = read_to_score(test, "classify", [{"labels": corpus.labels}], {})
    assert tested.references[:4] == list("CCCc")


def test_a_column_key_without_a_value_leaves_the_default(hard_inputs):
    data = load_recipe(hard_inputs / "empty-column-name.yaml").shared.data
    assert data.columns.texts == [["text"]]
    with pytest.raises(InputError, match=r"columns\.text: a column's name is empty"):
        Data.parse({"train": "t.csv", "columns": {"text": ["title", " "]}})


def with_lists(path, lists):
    records = ({"source": row[0], "target": texts} for row, texts in zip(ROWS, lists, strict=True))
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_a_list_in_a_column_of_references_is_several_references(tmp_path):
    path = with_lists(tmp_path / "lists.jsonl", [row[1:] for row in ROWS])
    columns = {"references": "target"}
    assert rows_of(read_to_score(path, "translate", [], columns)) == ROWS
    corpus = load_corpus(Data.parse({"train": path, "columns": columns}), "translate")
    assert set(corpus.train) <= {row[:2] for row in ROWS}
    TRAINING["translate"].save_made(corpus, tmp_path)
    saved = read_to_score(tmp_path / "test.jsonl", "translate", [], columns)
    assert rows_of(saved) == rows_of(corpus.tests[0])


def test_a_target_may_be_a_list_of_one_text_and_not_of_several(tmp_path):
    path = with_lists(tmp_path / "lists.jsonl", [row[1:2] for row in ROWS])
    assert rows_of(read_to_score(path, "translate", [], {})) == [row[:2] for row in ROWS]
    with pytest.raises(InputError, match=r"'target' holds a list of texts.*references=target"):
        read_to_score(with_lists(path, [row[1:] for row in ROWS]), "translate", [], {})
