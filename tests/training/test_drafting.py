"""The recipes of `zoo init`."""

import pytest
import yaml

import zoo
from training.drafting import draft_recipe

REVIEWS = "Reviews, March\n\nID;Date;Shop;Review;Stars\n" + "".join(
    f"{n};0{n % 9 + 1}/03/2024;{'AB'[n % 2]};it was, in week {n}, fine;{n % 3}\n" for n in range(40)
)
SALES = "Day,Note,North: net\n" + "".join(f"{n}.01.2024,,{n * 1.5}\n" for n in range(1, 32))
PAIRS = "Translation\tEnglish\n" + "".join(f"{n} %s\tfile {n} of %s\n" for n in range(40))
LINES = "".join(f"line number {n} is here\n" for n in range(40))


@pytest.mark.parametrize(
    ("files", "task", "data"),
    [
        ({"a.csv": REVIEWS}, "classify", {"columns": {"text": "Review", "label": "Stars"}}),
        ({"a.csv": SALES}, "forecast", {"columns": {"time": "Day", "value": ["North: net"]}}),
        (
            {"a.tsv": PAIRS},
            "translate",
            {"columns": {"source": "English", "target": "Translation"}},
        ),
        (
            {"a.en": LINES, "a.de": LINES},
            "translate",
            {"train": {"source": "../a.en", "target": "../a.de"}},
        ),
        (
            {"test.txt": LINES * 2, "a #1.txt": LINES},
            "language-model",
            {"train": "../a #1.txt", "test": "../test.txt"},
        ),
    ],
)
def test_files_get_the_task_and_columns_that_a_person_would_give(tmp_path, files, task, data):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    paths = [tmp_path / name for name in files]
    recipe = yaml.safe_load(draft_recipe(paths, tmp_path / "recipes", None, None, None))
    assert (recipe["task"], {key: recipe["data"][key] for key in data}) == (task, data)
    assert ("tokenizer" in recipe) == ("metric" in recipe) == ("a.tsv" in files)


def test_two_sides_of_unequal_length_are_not_taken_for_running_text(tmp_path):
    (tmp_path / "a.en").write_text(LINES)
    (tmp_path / "a.de").write_text(LINES + "more")
    with pytest.raises(zoo.InputError, match="need equally many lines"):
        draft_recipe([tmp_path / "a.en", tmp_path / "a.de"], tmp_path, None, None, None)
