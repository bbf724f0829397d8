"""A rerun never loses an export or a user's file, and an export tells nothing of the machine."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import training
import zoo
from training.store.folder import set_results_aside
from training.store.publishing import without_folders
from zoo.export.loading import is_whole
from zoo_io.exports.folder import checksums

EXPORT, RUN = "savedmodels/tiny", "runs/tiny/seed-1"


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


def damage(export):
    (weights,) = export.glob("variables/*.data-*")
    weights.write_bytes(weights.read_bytes()[::-1])


def add_own_files(export):
    own = {"assets/notes.txt": "mine", "assets.extra/warm-up": "also", ".DS_Store": "litter"}
    for name, text in own.items():
        (export / name).parent.mkdir(exist_ok=True)
        (export / name).write_text(text)


@pytest.mark.slow
def test_a_runs_damaged_export_is_made_again_and_the_good_one_is_left_alone(recipe, out):
    add_own_files(out / EXPORT)
    before = checksums(out / EXPORT)
    damage(out / RUN / "savedmodel")
    (out / RUN / "savedmodel/zoo.json").unlink()
    training.train(recipe, out)
    assert checksums(out / EXPORT) == before
    assert is_whole(out / RUN / "savedmodel") and (out / "results.json").exists()


@pytest.mark.slow
def test_a_damaged_export_is_restored_with_the_users_files_in_it(recipe, out):
    add_own_files(out / EXPORT)
    before = checksums(out / EXPORT)
    damage(out / EXPORT)
    training.compare(recipe, out)  # It also writes the scores into the model card again.
    assert checksums(out / EXPORT) == before


@pytest.mark.slow
def test_the_only_export_of_a_model_is_never_replaced(recipe, out):
    shutil.rmtree(out / "runs/tiny")
    before = checksums(out)
    with pytest.raises(zoo.InputError, match=r"only copy of its model.* move that export"):
        training.train(recipe, out, overrides={"models.tiny.width": 8})
    assert checksums(out) == before


@pytest.mark.slow
def test_results_never_describe_another_export_than_the_one_beside_them(recipe, out):
    shutil.rmtree(out / "runs/tiny")
    shutil.rmtree(out / EXPORT)
    overrides = {"models.tiny.width": 8, "budget.steps": 1}
    training.train(recipe, out, overrides=overrides)
    assert is_whole(out / EXPORT)
    assert {path.name for path in out.iterdir()} == {"recipe.yaml", "runs", "savedmodels"}


@pytest.mark.slow
def test_no_export_report_or_result_holds_a_path_of_the_users(recipe, finished):
    folder = str(finished.parent).encode()
    assert folder in recipe["data"]["train"]["source"].encode()
    shipped = [*finished.glob("savedmodels/**/*.*"), *finished.glob("re[ps]*.*")]
    assert len(shipped) > 5 and not [path for path in shipped if folder in path.read_bytes()]
    data = json.loads((finished / EXPORT / "zoo.json").read_text())["recipe"]["data"]
    assert data["train"] == [{"source": "train.en", "target": "train.de"}]


@given(st.lists(st.sampled_from(["models", "from", "plugins", "tune", "variant"]), max_size=4))
def test_a_path_loses_its_folders_wherever_a_recipe_holds_it(keys):
    def nested(*values):
        inner = {"columns": {"text": ["/a/b"]}, "pretrained": "owner/name", "paths": list(values)}
        for key in keys:
            inner = {key: [inner]}
        return inner

    assert without_folders(nested("/home/ann/x.csv", "~/y/z.py")) == nested("x.csv", "z.py")


def test_results_that_were_set_aside_are_never_overwritten(tmp_path):
    for note in ("first", "second"):
        (tmp_path / "results.json").write_text('{"savedmodel": "savedmodels/gru"}')
        (tmp_path / "predictions").mkdir()
        (tmp_path / "predictions/notes.txt").write_text(note)
        set_results_aside(tmp_path, "gru")
    kept = sorted(tmp_path.glob("runs/_comparison/outdated/*/predictions/notes.txt"))
    assert [path.read_text() for path in kept] == ["first", "second"]
