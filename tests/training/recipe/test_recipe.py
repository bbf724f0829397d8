import pytest
import yaml

from training.recipe.loading import load_recipe
from training.recipe.reading import SHIPPED
from zoo import InputError

RECIPE = """\
task: translate
data:
  train: {source: train.en, target: sub/train.de}
training: {batch_tokens: 99, learning_rate: 1e-2}
models:
  a: {architecture: rnn, cell: gru, attention: none, decoder: {layers: 2}}
  b: {architecture: transformer, preset: base, dropout: 0.2, training: {preset: paper}}
  c: {encoder: {architecture: transformer}, decoder: {architecture: rnn}, width: 32}
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    return tmp_path / "recipe.yaml"


def test_options_reach_the_sides_that_know_them(path):
    recipe = load_recipe(path)
    a, b, c = recipe.models.values()
    assert recipe.shared.data.train[0].target == path.parent / "sub/train.de"
    assert [(one["cell"], one["layers"]) for one in a.sides.values()] == [("gru", 1), ("gru", 2)]
    assert [(one["width"], one["dropout"]) for one in b.sides.values()] == [(512, 0.2)] * 2
    assert [one["width"] for one in c.sides.values()] == [32, 32]
    assert (a.training.optimizer, a.training.learning_rate) == ("muon", 0.01)
    assert (b.training.optimizer, b.training.learning_rate, b.training.average) == ("adam", None, 5)
    assert b.training.batch_tokens == 99


@pytest.mark.parametrize("name", [None, *SHIPPED])
def test_a_filled_in_recipe_is_the_same_recipe(path, name):
    recipe = load_recipe(name or path)
    again = load_recipe(yaml.safe_load(yaml.safe_dump(recipe.dump(), sort_keys=False)))
    assert (again.models, again.dump()) == (recipe.models, recipe.dump())


def test_a_models_own_optimizer_survives_filling_in():
    models = {"a": {"architecture": "rnn", "training": {"optimizer": "adam"}}}
    recipe = load_recipe({"task": "translate", "data": "dates", "models": models})
    assert load_recipe(recipe.dump()).models["a"].training.learning_rate == 0.002


def test_fine_tuning_has_gentler_defaults_than_the_models_beside_it():
    models = load_recipe("sst2", {"models.frozen": {"pretrained": "x", "features": -2}}).models
    rates = {
        name: (one.training.optimizer, one.training.learning_rate) for name, one in models.items()
    }
    assert rates["bert-base"] == ("adamw", None)
    assert rates["frozen"] == ("muon", 0.005)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_is_the_same(path, encoding):
    clean = load_recipe(path)
    path.write_text(RECIPE, encoding=encoding, newline="\r\n")
    assert load_recipe(path) == clean


def test_overrides_reach_any_key_and_a_budget_changes_its_unit():
    recipe = load_recipe("multi30k", {"budget.minutes": 1, "models.additive.width": 8})
    assert recipe.dump()["budget"] == {"minutes": 1}
    assert recipe.models["additive"].sides["decoder"]["width"] == 8
    assert recipe.models["bilinear"].sides["decoder"]["width"] != 8


def test_another_precision_does_not_take_a_models_name():
    with pytest.raises(InputError, match="needs the name 'additive-int8'"):
        load_recipe("multi30k", {"export.also": "int8", "models.additive-int8.architecture": "rnn"})


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("buget", {}, "unknown key 'buget'. Did you mean 'budget'"),
        ("training.learning_rat", 1, "training: unknown key .* 'learning_rate'"),
        ("data.train.sourse", "x", "data.train.*Did you mean 'source'"),
        ("models.a.atention", "dot", "models.a: unknown key .* 'attention'"),
        ("models.a.heads", 2, "models.a: 'heads' is an option of transformer"),
        ("models.a.learning_rate", 0.1, "belongs under `training:`"),
        ("models.aa.width", 8, "unknown model 'aa'. Did you mean 'a'"),
        ("tokenizer", "bpe", "such as {kind: bpe"),
        ("models.a.decoder.celll", "gru", "models.a: decoder: unknown key .* 'cell'"),
        ("models.a.architecture", "RNN", "Did you mean 'rnn'"),
        ("models.a.training.preset", "papr", "models.a.training: .* 'paper'"),
        ("models.b.heads", 7, "models.b: width 512 is not divisible by heads 7"),
        ("models.d", {"architecure": "rnn"}, "Did you mean 'architecture'"),
        ("models.d", {"cell": "gru"}, "models.d: the encoder has no `architecture`"),
        ("models.d", None, "models.d: expected keys"),
        ("models.a.from", "x.keras", "`from` brings its own"),
        ("models.a/b", {"architecture": "rnn"}, "cannot name a folder"),
        ("budget", {"steps": 1, "epochs": 1}, "exactly one of"),
        ("export.xla", "maybe", "export.xla: expected true or false"),
        ("export.also", "int8, bfloat", "'ctranslate2-int8', not 'bfloat'"),
        ("budget", 5, "budget: expected keys"),
        ("budget.steps", -1, "budget.steps: Input should be greater than 0"),
        ("task", None, "task: this key is required"),
        ("data", "multi30k", "Did you mean 'multi30k-"),
        ("data.train", "pairs.txt", "give two files"),
        ("tokenizer.kind", "sentencepiece", "model: FILE"),
        ("training.average", 99, "Raise validations"),
        ("task", "clasify", "Did you mean 'classify'"),
        ("task", "tag", "data.train: give one file"),
        ("metric", "f1", "unknown metric 'f1'"),
        ("class_weight", "balanced", "belongs under `training:`"),
        ("training.class_weight", "balanced", "is for the task classify"),
        ("models.a.features", "mix", "is for a `pretrained` encoder"),
        ("models.a.objective", "bert", "is for the task pretrain"),
        ("models.d", {"pretrained": "x", "features": "lastfour"}, "Did you mean 'last-four'"),
        ("models.d", {"encoder": {"pretrained": "x", "width": 8}}, "keeps its 'width'"),
        ("plugins", ["none.py"], "no such plugin file"),
    ],
)
def test_a_fault_names_the_file_the_key_and_the_remedy(path, key, value, message):
    with pytest.raises(InputError, match=rf"recipe\.yaml: .*{message}"):
        load_recipe(path, {key: value})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data: "C:\\Users\\me"', "single quotes"),
        ("", "empty or not a recipe"),
        (RECIPE + "  a: {architecture: rnn}\n", "line 9: 'a' is given twice"),
        ("task: translate\n\tdata: dates\n", "line 2: .*indent with spaces"),
    ],
)
def test_a_file_that_is_no_recipe_is_refused(path, text, message):
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(path)


def test_a_misspelt_name_suggests_the_shipped_recipe():
    with pytest.raises(InputError, match="Did you mean 'quickstart'"):
        load_recipe("quikstart")


def test_a_recipe_that_is_nested_too_deeply_is_refused_by_name(hard_inputs):
    with pytest.raises(InputError, match=r"deeply-nested\.yaml: .*nested too deeply"):
        load_recipe(hard_inputs / "deeply-nested.yaml")
