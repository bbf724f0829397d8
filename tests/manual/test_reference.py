"""The reference has every key, option, flag and task of the code, with the code's defaults."""

import re

import pytest
import typer

from savedmodels.tasks.registry import SCORING
from training.data.catalogue import DATA_SETS
from training.recipe import schema
from training.recipe.models import Entry
from training.recipe.reading import read_yaml
from training.recipe.variants import Tune, VariantKeys
from training.tasks.forecast.corpus import ForecastLengths
from training.tasks.registry import TRAINING
from zoo.architectures.sagan import SaganOptions
from zoo.registry import ATTENTION, DECODERS, ENCODERS
from zoo_cli.main import app

# The prefix of each section's keys in the reference. A model's keys have none.
SECTIONS = [
    *(("", task.RecipeKeys) for task in TRAINING.values()),
    *(("", task.ModelKeys) for task in TRAINING.values()),
    *(("data.columns.", task.ColumnKeys) for task in SCORING.values()),
    ("", Entry),
    ("", VariantKeys),
    ("data.", schema.Data),
    ("data.train.", schema.Files),
    ("tokenizer.", schema.TokenizerSettings),
    ("budget.", schema.Budget),
    ("training.", schema.Training),
    ("export.", schema.Export),
    ("tune.", Tune),
    ("forecast.", ForecastLengths),
]


def tables(page):
    """Yield each row of a page's tables, as a dict from its headings to its cells."""
    for table in re.findall(r"(?:^\|.*\n)+", page.read_text(), re.MULTILINE):
        headings, _, *rows = (
            [cell.strip() for cell in line[1:-1].split("|")] for line in table.splitlines()
        )
        yield from (dict(zip(headings, row, strict=False)) for row in rows)


def spans(cell):
    return re.findall(r"`([^`]+)`", cell)


def values(cell):
    return [read_yaml(f"value: {span}")["value"] for span in spans(cell)]


def defaults(options):
    """Return the default of each key that has one which can be written down."""
    given = {field.alias or name: field.default for name, field in options.model_fields.items()}
    return {
        key: value
        for key, value in (given | options.defaults_for({"models": {}})).items()
        if isinstance(value, str | int | float | list) and value != []
    }


def test_every_recipe_key_is_listed_with_its_default(docs):
    rows = [row for row in tables(docs / "reference/recipe.md") if "Key" in row]
    listed = {key: row["Default"] for row in rows for key in spans(row["Key"])}
    assert listed.keys() == {prefix + key for prefix, keys in SECTIONS for key in keys.names()}
    for prefix, keys in SECTIONS:
        for key, default in defaults(keys).items():
            assert values(listed[prefix + key])[:1] == [default], prefix + key


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, layer.Options) for name, layer in [*ENCODERS.items(), *DECODERS.items()]]
    + [("sagan", SaganOptions)],
)
def test_every_option_and_preset_of_an_architecture_is_listed(docs, name, options):
    page = docs / "reference/architectures.md"
    listed = {
        spans(row["Option"])[0]: row[f"`{name}`"] for row in tables(page) if f"`{name}`" in row
    }
    for key, field in options.model_fields.items():
        assert field.default in values(listed[key]), key
    presets = {
        (*spans(row["`preset`"]), row["`width`"], row["`heads`"], row["`feed_forward`"])
        for row in tables(page)
        if "`preset`" in row
    }
    for preset, sizes in options.PRESETS.items():
        shape = (str(sizes[key]) for key in ("width", "heads", "feed_forward"))
        assert preset == "tiny" or (preset, *shape) in presets


def test_every_attention_mechanism_is_listed_with_its_options(docs):
    rows = [row for row in tables(docs / "reference/architectures.md") if "`attention`" in row]
    listed = {name: row["Options"] for row in rows for name in spans(row["`attention`"])}
    assert listed.keys() == set(ATTENTION)
    for name, layer in ATTENTION.items():
        assert {f"{key}: {value}" for key, value in layer.Options()} <= set(spans(listed[name]))


def test_every_flag_is_listed(docs):
    commands = typer.main.get_command(app).commands.values()
    flags = {flag for one in commands for parameter in one.params for flag in parameter.opts}
    listed = set(re.findall(r"--\w[\w-]*", (docs / "reference/commands.md").read_text()))
    assert listed - {"--debug"} == {flag for flag in flags if flag.startswith("--")}


def test_every_task_is_listed_with_its_metrics(docs):
    listed = {}
    for row in tables(docs / "tasks.md"):
        listed.setdefault(spans(row["Task"])[0], spans(row["Metrics, the default first"]))
    assert listed.keys() == set(TRAINING)
    for name, metrics in listed.items():
        assert metrics == [metric.name for metric in SCORING[name].metrics if metric.decides]


def test_every_data_set_is_listed(docs):
    rows = tables(docs / "reference/data-sets.md")
    assert {name for row in rows for name in spans(row["Name"])} == set(DATA_SETS)
