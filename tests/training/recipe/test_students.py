"""The keys of `auto`, folds, probes and students, and what is said when they do not fit."""

import pytest

from training.recipe.loading import load_recipe
from zoo_io.errors import InputError

BASE = {"task": "classify", "data": "reviews"}
GRU = {"architecture": "rnn"}
PROBE = {"pretrained": "some/model", "features": "probe"}


def test_a_recipe_without_models_is_auto_with_ten_minutes():
    recipe = load_recipe(BASE)
    assert recipe.is_auto and recipe.shared.budget.total_minutes == 10
    assert load_recipe(BASE | {"models": {"gru": GRU}}).shared.budget.minutes == 5


def test_the_written_recipe_reads_back_as_the_same_models():
    models = {
        "probe": PROBE | {"probe_examples": 50},
        "tuned": {"pretrained": "some/model", "freeze_layers": 1, "budget": {"minutes": 2}},
        "small": GRU | {"teacher": "probe", "augment": 10, "training": {"max_steps": 5}},
        "cut": {"teacher": "tuned", "teacher_layers": [2, 1]},
    }
    recipe = load_recipe(BASE | {"models": models, "folds": 3})
    assert load_recipe(recipe.dump()).models == recipe.models
    assert recipe.models["cut"].training.optimizer == "adamw"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": "atuo"}, "expected `auto`, or names with their keys"),
        ({"folds": 1}, "needs 2 folds or more"),
        ({"folds": 5, "export": {"also": "int8"}}, "says nothing of another export"),
        ({"task": "language-model", "data": "wikitext2", "folds": 5}, "'folds' is for the task"),
        ({"budget": {"total_minutes": 5, "steps": 1}}, "exactly one of"),
        ({"models": {"a": GRU | {"budget": {"total_minutes": 1}}}}, "is for the whole recipe"),
        ({"models": {"a": GRU | {"teacher": "b"}, "b": GRU}}, "A teacher stands above its student"),
        ({"models": {"a": GRU | {"augment": 5}}}, "'augment' is for a model that has a `teacher`"),
        ({"models": {"a": GRU, "b": PROBE | {"teacher": "a"}}}, "Remove 'teacher'"),
        (
            {"models": {"a": GRU, "b": GRU | {"teacher": "a", "teacher_layers": 1}}},
            "brings the teacher's architecture",
        ),
        ({"task": "tag", "data": "ud-pos", "models": {"a": PROBE}}, "the task tag has no probe"),
    ],
)
def test_keys_that_do_not_fit_are_refused_with_the_cause(keys, message):
    with pytest.raises(InputError, match=message):
        load_recipe(BASE | keys)


def test_a_model_that_auto_has_yet_to_choose_cannot_be_overridden():
    with pytest.raises(InputError, match="`auto` chooses the models only as it runs"):
        load_recipe(BASE, {"models.gru.width": 8})
