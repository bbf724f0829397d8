"""The commands that need no model do not wait for TensorFlow to be imported."""

import subprocess
import sys

import pytest

RUN = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None  # Importing either now fails.
from zoo_cli.main import main
main()
"""
TABLE = "text,label,price\n" + "".join(
    f"the parcel came on day {day},{'ab'[day % 2]},{day * 37 % 101 / 4}\n" for day in range(60)
)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)

    def run(*arguments):
        command = [sys.executable, "-c", RUN, *arguments]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    return run


@pytest.mark.slow
def test_a_recipe_is_drafted_and_a_misspelt_key_in_it_is_refused(run):
    assert "task: classify" in run("init", "table.csv").stdout
    done = run("compare", "recipe.yaml", "--out", "out", "--set", "budgte=1")
    assert done.returncode == 2
    assert "unknown key 'budgte'. Did you mean 'budget'?" in done.stderr


@pytest.mark.slow
def test_another_tools_answers_are_scored(run, tmp_path):
    (tmp_path / "mine.txt").write_text("a\n" * 60)
    flags = "--test table.csv --task classify --system mine=mine.txt --metric accuracy --out out"
    assert "mine scores 50.0% accuracy" in run("evaluate", *flags.split()).stdout
