"""Whole commands in new processes, with none of the settings that make the other tests quick.

Grappler and XLA optimise, TensorFlow chooses its threads, and the product sets oneDNN.
"""

import csv
import functools
import json
import os
import random
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.slow

# The tests set such variables, and so do the project and its libraries when they are imported.
TUNING_PREFIXES = ("TF_", "TF2_", "XLA_", "OMP_", "KMP_", "ONEDNN_", "DNNL_", "KERAS_")

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
TOPICS = {
    "card_arrival": ["has not arrived", "has not arrived yet", "is late", "is still in the post"],
    "card_not_working": ["is broken", "does not work", "fails", "gives an error"],
    "lost_or_stolen_card": ["was stolen", "was stolen last night", "is lost", "went missing"],
}
OPENINGS = ["Please help", "I have a question", "Something is wrong", "Hello"]
ENDINGS = ["again", "I think", "it seems", "sadly", "as I said", "unfortunately"]

# A stored model does not say what it was trained in, so this plugin's encoder writes that down.
REPORTING_ENCODER = """
from pathlib import Path

import zoo


@zoo.register_encoder("reporting")
class ReportingEncoder(zoo.TransformerEncoder):
    def encode(self, vectors, mask, training=False):
        encoded = super().encode(vectors, mask, training)
        if training:
            Path("trained-in.txt").write_text(encoded.states.dtype.name)
        return encoded
"""


@pytest.fixture
def as_users_have_it(tmp_path):
    """Run a program in `tmp_path`, check that it succeeds, and return its output."""
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith(TUNING_PREFIXES)
    }
    variables["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), variables["PATH"]])

    def run(*command, stdin=""):
        options = dict(cwd=tmp_path, env=variables, capture_output=True, encoding="utf-8")
        done = subprocess.run(command, input=stdin, **options)
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout

    return run


@pytest.fixture
def zoo(as_users_have_it):
    return functools.partial(as_users_have_it, "zoo")


def scores(out, metric):
    """Return each model's test score in a comparison's output folder."""
    rows = json.loads((out / "results.json").read_text())["rows"]
    return {row["model"]: row["scores"][metric] for row in rows}


def test_the_quickstart_learns_dates_and_writes_its_report_and_exports(zoo, tmp_path):
    printed = zoo("compare", "quickstart", "--out", "out")

    out = tmp_path / "out"
    exact_match = scores(out, "exact_match")
    assert exact_match.keys() == {"no-attention", "additive", "transformer"}
    assert exact_match["additive"] >= 98
    assert min(exact_match.values()) >= 75
    report = (out / "report.html").read_text(encoding="utf-8")
    for name in exact_match:
        assert name in printed and name in report
        assert (out / "savedmodels" / name / "saved_model.pb").is_file()
    assert zoo("predict", "out/savedmodels/additive", stdin="March 5, 2019\n") == "2019-03-05\n"


def test_the_tutorial_goes_from_a_table_to_a_served_model(as_users_have_it, tmp_path, needs):
    needs(os.environ.get("ZOO_HUB_TESTS"), "downloads from Hugging Face; set ZOO_HUB_TESTS=1")
    needs(shutil.which("curl"), "needs `curl`")
    tickets = [
        (f"{opening}: my card {event} {ending}.", topic)
        for topic, events in TOPICS.items()
        for event in events
        for opening in OPENINGS
        for ending in ENDINGS
    ]
    random.Random(0).shuffle(tickets)
    with (tmp_path / "tickets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "category"), *tickets])
    lines = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)
    stop_the_server = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"

    printed = as_users_have_it("bash", "-eo", "pipefail", "-c", stop_the_server + "".join(lines))

    out = tmp_path / "out/tickets"
    written, results = (
        yaml.safe_load((out / name).read_text()) for name in ("recipe.yaml", "results.json")
    )
    accuracy, plan = scores(out, "accuracy"), results["plan"]
    assert accuracy.keys() == {*written["models"], "majority", "tf-idf"}
    # How many pretrained models fit the time depends on the machine.
    considered = {*accuracy, *(candidate["name"] for candidate in plan["left_out"])}
    assert considered >= {"gru", "transformer", "probe", "tuned", "student"}
    assert {download["licence"] for download in plan["downloads"]} == {"apache-2.0"}
    # A few words give the topic away, and the three topics are equally common.
    assert accuracy["majority"] < 60 and accuracy[plan["best_on_validation"]] >= 90
    (ship,) = results["ship"].values()
    assert f"Ship {ship}" in printed
    assert "lost_or_stolen_card" in printed.splitlines()
    with (tmp_path / "sorted.csv").open(newline="") as file:
        late, _ = csv.DictReader(file)
    assert (late["id"], float(late["probability_card_arrival"]) > 0.5) == ("1", True)
    (served,) = json.loads(printed.splitlines()[-1])["predictions"]
    assert served["label"] == "lost_or_stolen_card"


def test_a_recipe_trains_in_bfloat16(zoo, pairs, write_pairs, tmp_path):
    sizes = dict(layers=1, width=32, heads=2, feed_forward=64, dropout=0)
    model = {"architecture": "transformer", "encoder": {"architecture": "reporting"}, **sizes}
    recipe = {
        "task": "translate",
        "plugins": ["reporting.py"],
        "data": {"train": write_pairs(tmp_path, "train", pairs)},
        "tokenizer": {"kind": "word", "size": 14},
        "metric": "exact_match",
        "budget": {"steps": 150},  # Most processors emulate bfloat16, which is slow.
        "training": {
            "precision": "bfloat16",
            "batch_tokens": 200,
            "learning_rate": 0.01,
            "warmup_steps": 15,
            "validations": 1,
            "max_length": 8,
        },
        "models": {"tiny": model},
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    (tmp_path / "reporting.py").write_text(REPORTING_ENCODER)

    zoo("compare", "recipe.yaml", "--out", "out")

    assert scores(tmp_path / "out", "exact_match")["tiny"] >= 90
    assert (tmp_path / "trained-in.txt").read_text() == "bfloat16"
