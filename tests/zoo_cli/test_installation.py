"""The project as users install it, away from this checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_a_wheel_runs_the_quickstart_from_another_folder(tmp_path):
    """A few steps show that the wheel has all its files. Another test runs the whole quickstart."""
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "out", "build", "*.egg-info"))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", source], check=True, cwd=tmp_path
    )
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", site, wheel], check=True)
    shutil.rmtree(source)
    # The checkout is installed too, but PYTHONPATH comes first.
    options = dict(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
    where = [sys.executable, "-c", "import zoo_cli; print(zoo_cli.__file__)"]
    assert str(site) in subprocess.run(where, capture_output=True, text=True, **options).stdout

    brief = ["--only", "no-attention", "--set", "budget.steps=5", "--set", "training.validations=1"]
    subprocess.run([site / "bin/zoo", "compare", "quickstart", *brief, "--out", "out"], **options)
    (row,) = json.loads((tmp_path / "out/results.json").read_text())["rows"]
    assert (row["status"], row["steps"]) == ("ok", 5)
    assert "no-attention" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
