"""The manual's generated page, its links, and examples that no other test runs."""

import re
from pathlib import Path

import pandas as pd
import pytest

import zoo
import zoo.testing
from training.recipe.loading import load_recipe
from training.recipe.reading import read_yaml
from training.recipe.reference import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_reference_is_that_of_todays_schema():
    assert (ROOT / "docs/reference.md").read_text() == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.parametrize(
    "page",
    ["docs/beyond-text.md", "docs/students.md", "docs/verdict.md", "docs/numbers-and-labels.md"],
)
def test_its_recipes_load(page):
    assert [load_recipe(read_yaml(text)).models for text in examples(page, "yaml")]


@pytest.mark.slow
def test_the_forecast_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    days = pd.date_range("2024-01-01", periods=50, name="day")
    pd.DataFrame({"north": range(50), "south": 3}, days).to_csv("sales.csv")
    names = {}
    exec(examples("docs/beyond-text.md", "python")[0], names)
    assert list(names["model"].forecast(names["past"]).index) == list(days[-7:])


@pytest.mark.slow
def test_the_added_architecture_ignores_padding():
    names = {"__name__": "convolution"}
    exec(examples("docs/models.md", "python")[0], names)
    try:
        (check,) = (one for one in zoo.testing.CHECKS if "padding" in one.__name__)
        check(lambda: (names["ConvolutionEncoder"](width=16), zoo.RNNDecoder(width=16)))
    finally:
        del zoo.registry.ENCODERS["convolution"]
