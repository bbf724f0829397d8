"""From a table's numbers and times to what an export answers."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import savedmodels
import training
import zoo
from savedmodels.runtime.columns import columns_to_read
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.forecast.running import predict_series, read_series_columns
from savedmodels.tasks.translate.reading import read_table_pairs
from training.data.corpus import digest
from training.data.loading import load_data
from training.loop.baselines import train_baselines
from training.loop.building import build_model
from training.recipe.loading import load_recipe
from zoo_io.columns import Columns
from zoo_io.exports.folder import read_description
from zoo_io.tables.table import FileSettings

HARD_INPUTS = Path(__file__).parents[2] / "hard-inputs"
TINY = {"architecture": "transformer", "layers": 1, "width": 8, "heads": 2, "feed_forward": 8}


def forecasting(table, **model):
    return {
        "task": "forecast",
        "data": {"train": table},
        "forecast": {"history": 14, "horizon": 3, "season": 7},
        "budget": {"steps": 10},
        "training": {"validations": 1, "precision": "float32"},
        "models": {"own": model or TINY},
    }


def stored(name, folder):
    """Return the folder of a model that format 1 stored."""
    shutil.unpack_archive(HARD_INPUTS.with_name("formats") / f"1/{name}.tar.xz", folder)
    return folder / "models" / name


def built(recipe):
    recipe = load_recipe(recipe)
    corpus, tokenizer = load_data(recipe.shared), zoo.text.learn_words(["abc", "abc d"], 20)
    return build_model(recipe.models["own"], corpus, tokenizer, recipe.shared.export), corpus


def predicted(export, table):
    model = Exported(export)
    series = read_series_columns(
        table, columns_to_read(Columns, [model.description], {}), FileSettings()
    )
    return predict_series(model, series, table).splitlines()[1:]


def scored(exports, table, out):
    rows = savedmodels.evaluate(exports, test=table, out=out).rows
    return {row.model: row.scores["mae"] for row in rows}


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    """The output folder and the results of forecasts of values near 250,000,000."""
    out = tmp_path_factory.mktemp("counter")
    return out, training.compare(forecasting(HARD_INPUTS / "large-counter.csv"), out)


@pytest.mark.slow
def test_a_large_counter_is_forecast_as_well_as_a_small_one(counter, tmp_path):
    out, results = counter
    mae = {row.model: row.scores["mae"] for row in results.rows}
    assert (mae["last-value"], mae["linear"]) == pytest.approx((9.404, 1.553), abs=5e-4)
    assert scored(out / "savedmodels/own", out / "runs/_data/test.csv", tmp_path) == mae
    last = (HARD_INPUTS / "large-counter.csv").read_text().split(",")[-1]
    rows = predicted(out / "savedmodels/last-value", HARD_INPUTS / "large-counter.csv")
    assert [float(row.split(",")[1]) for row in rows] == [float(last)] * 3


@pytest.mark.slow
def test_serving_default_keeps_float32(counter):
    for name in ("own", "linear"):
        signature = Exported(counter[0] / "savedmodels" / name).signatures["serving_default"]
        assert signature.inputs["history"].dtype == "float32"
        assert signature.outputs["forecast"].dtype == "float32"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["own", "linear"])
def test_months_are_refused_by_a_forecaster_of_days(counter, tmp_path, name):
    export, months = counter[0] / "savedmodels" / name, HARD_INPUTS / "other-step-monthly.csv"
    with pytest.raises(zoo.InputError, match=r"a step of 1 month, .* a step of 1 day"):
        predicted(export, months)
    with pytest.raises(zoo.InputError, match=r"a step of 1 month, .* a step of 1 day"):
        scored(export, months, tmp_path)


@pytest.mark.slow
def test_a_forecaster_that_is_trained_further_takes_the_new_step(counter):
    origin = {"from": next(counter[0].glob("runs/own/*/model.keras"))}
    recipe = forecasting(HARD_INPUTS / "short-years.csv", **origin)
    assert built(recipe)[0].description()["step"] == {"count": 1, "unit": "month"}


def test_an_export_without_float64_still_predicts_and_is_scored(tmp_path):
    folder = stored("forecast", tmp_path)
    recorded = json.loads((folder / "answers.json").read_text())
    values = [value for (value,) in recorded["inputs"]["history"][0]]
    pd.DataFrame({"value": values}).to_csv(table := tmp_path / "a.csv", index_label="time")
    found = [float(row.split(",")[1]) for row in predicted(folder / "savedmodel", table)]
    assert found == pytest.approx([value for (value,) in recorded["outputs"]["forecast"][0]])
    assert scored(folder / "savedmodel", table, tmp_path / "out")["savedmodel"] > 0


def test_baselines_read_thousands_as_training_did_and_are_refitted_if_older(tmp_path):
    values = ["999,5", *(f"1.{day:03}" for day in range(1, 40))]
    rows = [f"{day}\t{value}\n" for day, value in enumerate(values)]
    (tmp_path / "all.tsv").write_text("".join(["time\tvalue\n", *rows]))
    (tmp_path / "end.tsv").write_text("".join(["time\tvalue\n", *rows[-14:]]))
    corpus = load_data(load_recipe(forecasting(tmp_path / "all.tsv")).shared)
    settings, export = {"metric": "mae", "season": 7}, tmp_path / "savedmodels/last-value"
    train_baselines(corpus, tmp_path, settings, {})
    older = {key: value for key, value in read_description(export).items() if key != "step"}
    (export / "zoo.json").write_text(json.dumps(older))
    train_baselines(corpus, tmp_path, settings, {})
    assert read_description(export)["step"] == {"count": 1, "unit": "number"}
    assert predicted(export, tmp_path / "end.tsv")[0] == "40\t1039,0"


def records(folder, train, test, **model):
    for name, numbers in {"train": train, "test": test}.items():
        rows = "".join(f"Graz\t{number}\tabc\n" for number in numbers)
        (folder / f"{name}.tsv").write_text(f"town\tvisitors\ttarget\n{rows}")
    files = {"train": folder / "train.tsv"} | dict.fromkeys(("valid", "test"), folder / "test.tsv")
    data = files | {"columns": {"record": ["town", "visitors"]}}
    return {"task": "translate", "data": data, "models": {"own": model or TINY}}


@pytest.mark.parametrize("cells", [["1,200", "1,300.5", "1.250"], ["1.200", "1.300,5", "1,250"]])
@pytest.mark.parametrize("continued", [False, True])
def test_a_record_model_reads_a_cell_as_training_read_it(tmp_path, cells, continued):
    origin = {"from": stored("record", tmp_path) / "model.keras"} if continued else {}
    model, corpus = built(records(tmp_path, cells, cells[:1], **origin))
    written = [(f"Graz\t{number}", "abc") for number in ("1200", "1300.5", "1.250")]
    assert corpus.valid == written[:1] and corpus.digests()["train"] == digest(written)

    def digits(records):
        rows = model.tokenizer.encode(records).to_list()
        return ["".join(model.tokenizer.vocabulary[n][-1] for n in row[1:]) for row in rows]

    assert digits([record for record, _ in corpus.train]) == ["1200", "1300.5", "1.25"]
    assert digits([f"Graz\t{cell}" for cell in cells]) == ["1200", "1300.5", "1.25"]
    columns = columns_to_read(Columns, [model.description()], {})
    assert read_table_pairs(tmp_path / "test.tsv", columns, FileSettings()) == written[:1]


def test_a_record_model_keeps_no_category_from_one_row(tmp_path):
    recipe = records(tmp_path, ["1", "2"], ["3"])
    with (tmp_path / "train.tsv").open("a") as table:
        table.write("Zyxor Quill\t4\tabc\n")
    model, _ = built(recipe)
    assert model.description()["record"] == {"town": ["graz"], "visitors": None}
    assert "zyxor" not in json.dumps(model.get_config()).lower()
