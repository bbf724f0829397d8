"""`models: auto` and `total_minutes`. Most tests share the time of a pretend machine."""

import dataclasses
import itertools
import json
import types

import pytest

import training
from savedmodels.systems import Output, System
from training.auto import clock, encoders, measuring, schedule
from training.auto.encoders import ENGLISH, LARGER_ENGLISH, MULTILINGUAL, UnavailableError
from training.auto.measuring import EncoderCost
from training.loop.job import ComparisonJob
from training.recipe.loading import load_recipe
from training.store import plan
from zoo_io.errors import InputError

WORDS = ["the", "old", "dog", "cat", "sees", "runs"]


class Machine:
    """Takes the time that a model would, and trains nothing."""

    def __init__(self, seconds_per_token):
        self.now, self.cost = 0.0, EncoderCost(seconds_per_token, [16], 5.0)
        self.english_share, self.offered, self.fetched = (
            1.0,
            {ENGLISH, MULTILINGUAL, LARGER_ENGLISH},
            [],
        )
        self.losses, self.done = {}, {}

    def fetch(self, encoder):
        self.fetched.append(encoder)
        self.now += 1000  # Downloads do not count.
        if encoder not in self.offered:
            raise UnavailableError(f"{encoder.name} is not in the cache")
        return encoder.name

    def train_model(self, job, name):
        model, examples = job.recipe.models[name], sum(1 for _ in job.corpus.train)
        fits = 1 + (job.corpus.folds or (model.training.refit and not model.teacher))
        if name not in self.done:
            if model.is_probe:
                fitting = self.cost.reading(model.options.get("probe_examples", examples))
            else:
                step = 512 * 2.6 * self.cost.seconds_per_token if model.pretrained else 0.04
                most = step * (model.training.max_steps or 1e9) * fits
                fitting = min(60 * job.recipe.budget_of(name).minutes, most)
            asked = examples + (model.augment or 0) if model.teacher else 0
            read = asked * fits + 3 * len(job.corpus.valid) * bool(model.pretrained)
            self.now += fitting + 15 + 6 * job.corpus.folds + self.cost.reading(read)
            self.done[name] = fitting
        outputs = {"test": Output([], sentences_per_second=1 / self.cost.reading(1))}
        return [System(name=name, steps=1, train_seconds=self.done[name], outputs=outputs)]


@pytest.fixture
def pretend(monkeypatch, write_table, tmp_path):
    """Return a machine, and a function that plans on it and returns the plan's record."""
    machine = Machine(0.0003)
    for owner, name, value in [
        (clock, "monotonic", lambda: machine.now),
        (schedule, "time", types.SimpleNamespace(monotonic=lambda: machine.now)),
        (encoders, "fetch", machine.fetch),
        (encoders, "english_share", lambda *_: machine.english_share),
        (measuring, "measure_cost", lambda *_: machine.cost),
        (measuring, "sample_loss", lambda _, recipe, __: machine.losses[recipe.pretrained]),
        (training.loop.job, "check_model", lambda *_: None),
        (plan, "runs_with_work", lambda out: True),
        (ComparisonJob, "_learn_tokenizers", lambda job: None),
        (ComparisonJob, "baselines", lambda job: []),
        (ComparisonJob, "train_model", lambda job, name: machine.train_model(job, name)),
        (schedule.Schedule, "best_on_validation", lambda self: [*self.systems][-1]),
    ]:
        monkeypatch.setattr(owner, name, value)

    def run(rows, minutes, **keys):
        path = write_table(["text", "label"], [(f"text {n}", "ab"[n % 2]) for n in range(rows)])
        recipe = {"task": "classify", "data": {"train": path}, "budget": {"total_minutes": minutes}}
        training.train(recipe | keys, tmp_path / "out", started=machine.now)
        return json.loads((tmp_path / "out" / plan.PLAN).read_text())

    return machine, run


@pytest.mark.parametrize("seconds_per_token", [0.00003, 0.0003, 0.002])
@pytest.mark.parametrize(("rows", "minutes"), [(300, 4), (1500, 10), (10_000, 3), (10_000, 20)])
def test_it_keeps_to_the_total_and_accounts_for_every_candidate(
    pretend, seconds_per_token, rows, minutes
):
    machine, run = pretend
    machine.cost = dataclasses.replace(machine.cost, seconds_per_token=seconds_per_token)
    record = run(rows, minutes)
    assert record["spent"] <= 1.1 * 60 * minutes
    assert list(record["entries"])[:2] == ["gru", "transformer"]
    decided = [*record["entries"], *record["left_out"]]
    assert sorted(decided) == ["gru", "probe", "student", "transformer", "tuned", "tuned-large"]


def test_the_written_recipe_spells_the_choice_out_and_a_rerun_adds_nothing(pretend, tmp_path):
    machine, run = pretend
    record = run(10_000, 20)
    assert record["entries"]["student"]["teacher"] == "tuned"
    assert record["downloads"] == {ENGLISH.name: {"megabytes": 91, "licence": "apache-2.0"}}
    written = load_recipe(tmp_path / "out/recipe.yaml")
    assert list(written.models) == list(record["entries"]) and written.shared.training.refit
    assert written.budget_of("tuned").minutes == record["entries"]["tuned"]["budget"]["minutes"]
    now = machine.now
    assert run(10_000, 20) == record and machine.now == now
    with pytest.raises(InputError, match=r"Raise budget\.total_minutes"):
        run(10_000, 20, budget={"minutes": 30})


def test_with_few_examples_the_larger_encoder_comes_before_the_student_and_the_usual_one(
    pretend, write_table
):
    _, run = pretend
    few = write_table(["text", "label"], [(f"text {n}", "ab"[n % 2]) for n in range(500)])
    record = run(500, 8, data={"train": few, "test": few})
    assert "went to tuned-large" in record["left_out"]["tuned"]["reason"]
    assert not record["left_out"]["tuned"]["is_gap"] and record["spent"] <= 1.1 * 480
    training = record["entries"]["tuned-large"]["training"]
    assert training["refit"] and training["blend"] == 0.3


def test_a_larger_total_keeps_the_models_and_adds_what_lacked_time(pretend):
    _, run = pretend
    short, longer = run(10_000, 4), run(10_000, 20)
    assert "student" in short["left_out"] and "student" not in longer["left_out"]
    assert list(longer["entries"].items())[: len(short["entries"])] == [*short["entries"].items()]
    assert {"tuned", "student"} <= longer["entries"].keys() and longer["spent"] <= 1.1 * 1200


@pytest.mark.parametrize(
    ("share", "losses", "chosen", "fetched"),
    [
        (0.95, {}, ENGLISH, [ENGLISH]),
        (0.1, {}, MULTILINGUAL, [ENGLISH, MULTILINGUAL]),
        (0.6, {ENGLISH.name: 0.9, MULTILINGUAL.name: 0.5}, MULTILINGUAL, [ENGLISH, MULTILINGUAL]),
        (0.6, {ENGLISH.name: 0.4, MULTILINGUAL.name: 0.5}, ENGLISH, [ENGLISH, MULTILINGUAL]),
    ],
)
def test_the_language_is_measured(pretend, share, losses, chosen, fetched):
    machine, run = pretend
    machine.english_share, machine.losses = share, losses
    assert run(3000, 6)["entries"]["probe"]["pretrained"] == chosen.name
    assert machine.fetched == fetched


def test_foreign_text_with_only_the_english_encoder_at_hand_is_a_gap(pretend):
    machine, run = pretend
    machine.english_share, machine.offered = 0.1, {ENGLISH}
    record = run(3000, 6)
    assert record["left_out"]["the multilingual encoder"]["is_gap"] and "probe" in record["entries"]


def test_named_models_share_a_total_equally(pretend):
    _, run = pretend
    models = {name: {"architecture": "rnn"} for name in "abc"}
    record = run(
        3000, 30, models=models | {"own": {"architecture": "rnn", "budget": {"minutes": 1}}}
    )
    assert list(record["minutes"]) == list("abc") and 0.9 * 1800 <= record["spent"] <= 1800
    assert max(record["minutes"].values()) <= 1.5 * min(record["minutes"].values())


@pytest.mark.parametrize(
    ("text", "share"), [("The dog runs!", 1), ("Der Hund runs 42", 1 / 3), ("猫が寝る", 0)]
)
def test_the_share_of_english_words(text, share, tmp_path):
    (tmp_path / "vocab.txt").write_text("the\ndog\nruns\n猫\n##und\n", encoding="utf-8")
    assert encoders.english_share(str(tmp_path), [text]) == pytest.approx(share)


def test_an_encoder_whose_licence_has_changed_is_not_used(tiny_sentence_encoder):
    folder, _ = tiny_sentence_encoder("first-token")
    (folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    with pytest.raises(UnavailableError, match=r"is now cc-by-nc-4\.0"):
        encoders.fetch(ENGLISH._replace(name=str(folder)))


@pytest.mark.slow
def test_without_any_encoder_the_verdict_first_says_what_was_not_tried(
    write_table, tmp_path, monkeypatch
):
    for name in ("ENGLISH", "MULTILINGUAL"):
        missing = getattr(encoders, name)._replace(name=f"./no/such/{name}")
        monkeypatch.setattr(encoders, name, missing)
    texts = [" ".join(words) for words in itertools.permutations(WORDS, 3)]
    rows = [(text, "cat" if row == 7 else text.split()[0]) for row, text in enumerate(texts, 2)]
    data = {"train": write_table(["text", "label"], rows)}
    recipe = {"task": "classify", "data": data, "folds": 2, "budget": {"steps": 2}}
    results = training.compare(recipe, tmp_path / "out", only=["tf-idf", "probe", "tuned"])

    verdict = results.verdicts["cross-validation"]
    assert "fine-tuned encoders" in verdict.partition("since")[0]
    assert results.test_sets["cross-validation"].examples == 120
    assert (
        "2-fold cross-validation" in (tmp_path / "out/savedmodels/tf-idf/MODEL_CARD.md").read_text()
    )
    listed = (tmp_path / "out/predictions/likely-wrong-labels.csv").read_text()
    assert f'"table.csv, row 7",{texts[5]},cat,' in listed
