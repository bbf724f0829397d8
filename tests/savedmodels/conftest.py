import tarfile
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "formats/1"


@pytest.fixture
def stored_export(tmp_path):
    """Unpack a tiny classifier of `busy` and `calm`, which was exported without a model card."""

    def unpack(name="tf-idf", to=None):
        with tarfile.open(STORED / f"{name}.tar.xz") as archive:
            archive.extractall(tmp_path / "stored")
        path = to or tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return (tmp_path / "stored/models" / name / "savedmodel").rename(path)

    return unpack


@pytest.fixture(scope="session")
def wrong_on():
    """Return a classifier's answers to a test set of `a` and `b`, wrong on the given lines."""

    def answers(references, lines):
        other, wrong = {"a": "b", "b": "a"}, set(lines)
        return [other[label] if line in wrong else label for line, label in enumerate(references)]

    return answers
