"""Replacing an export's folder: drafts, damage, the user's own files and a full disk."""

import errno
import os
import subprocess
import sys

import pytest
import tensorflow as tf

import zoo
from zoo.export.loading import is_whole, load_savedmodel
from zoo.export.savedmodel import Signature, write_savedmodel
from zoo_io.errors import RunError
from zoo_io.exports.folder import checksums
from zoo_io.files import atomically, remove_drafts

# It loads zoo_io/files.py without the package, whose import of TensorFlow takes seconds.
KILLED_WRITER = """
import os, pathlib, sys, types
sys.modules["zoo"] = types.ModuleType("zoo")
sys.modules["zoo"].__path__ = [sys.argv[1]]
from zoo_io.files import atomically
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9)
with atomically(pathlib.Path(sys.argv[2])) as draft:
    draft.mkdir()
"""


def write(path, added=1.0):
    weight = tf.Variable(added)
    function = tf.function(lambda x: {"y": x + weight}, [tf.TensorSpec([], name="x")])
    write_savedmodel(path, [], {"serving_default": Signature(function, {"x": 1.0})}, {})


def answer(path):
    model = load_savedmodel(path)
    return float(model.signatures["serving_default"](x=tf.constant(1.0))["y"])


def test_the_users_files_in_an_export_outlive_its_replacement(tmp_path):
    (tmp_path / ".DS_Store").touch()
    write(tmp_path)
    (tmp_path / "assets.extra").mkdir()
    for name in ("README.md", "assets/notes.txt", "assets.extra/warm-up", "variables/._index"):
        (tmp_path / name).write_text(name)
    before = checksums(tmp_path)
    write(tmp_path, 5.0)
    changed = {name for name, checksum in checksums(tmp_path).items() - before.items()}
    assert checksums(tmp_path).keys() == before.keys() and is_whole(tmp_path)
    assert all(name.endswith((".pb", ".json", ".index", "-00001")) for name in changed)
    assert answer(tmp_path) == 6


def test_damage_to_any_file_of_an_export_is_noticed(tmp_path):
    write(tmp_path)
    for name in checksums(tmp_path).keys() - {"MODEL_CARD.md"}:
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(whole[:-3])
        assert not is_whole(tmp_path), name
        (tmp_path / name).write_bytes(whole)
    assert is_whole(tmp_path)


def test_the_next_export_clears_up_after_a_killed_one(tmp_path):
    write(tmp_path / "old.v1")
    for name in ("new", "old.v1"):
        command = [sys.executable, "-c", KILLED_WRITER, *zoo.__path__, tmp_path / name]
        assert subprocess.run(command).returncode == -9
    assert [path.suffix for path in tmp_path.iterdir()] == [".zoo-draft"] * 2
    write(tmp_path / "new")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "old.v1"]
    assert answer(tmp_path / "old.v1") == 2


def test_a_draft_that_is_being_written_is_left_alone(tmp_path):
    with atomically(tmp_path / "file") as draft:
        draft.write_text("whole")
        remove_drafts(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_a_full_disk_is_named_and_leaves_the_earlier_export(tmp_path, monkeypatch):
    def fail(*_):
        raise tf.errors.ResourceExhaustedError(None, None, os.strerror(errno.ENOSPC))

    write(tmp_path / "model")
    monkeypatch.setattr(tf.saved_model, "save", fail)
    with pytest.raises(RunError, match=f"the disk is full .* Make room in {tmp_path} "):
        write(tmp_path / "model", 5.0)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert answer(tmp_path / "model") == 2
