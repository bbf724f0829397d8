"""The manual's example of a user's own task, run as a plugin."""

import json
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[3] / "docs/guides/extending.md"
STARS = {"awful": 1, "poor": 2, "fair": 3, "good": 4, "superb": 5}


@pytest.mark.slow
def test_a_task_in_one_plugin_file_is_trained_compared_and_used(tmp_path, write_table, run_zoo):
    page = PAGE.read_text(encoding="utf-8")
    blocks = re.findall(r"```\w+\n(.*?)```", page, re.S)
    (plugin,) = (code for code in blocks if 'name = "rate"' in code)
    (recipe,) = (code for code in blocks if "task: rate" in code)
    (tmp_path / "rate.py").write_text(plugin)
    (tmp_path / "recipe.yaml").write_text(recipe)
    rows = [
        (f"item {item} was {word}", stars) for item in range(50) for word, stars in STARS.items()
    ]
    write_table(["text", "stars"], rows, "reviews.csv")

    status, output, errors = run_zoo(
        "compare", "recipe.yaml", "--out", "out", "--set", "budget.steps=80", cwd=tmp_path
    )
    assert status == 0, errors
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert (results["task"], results["metric"]) == ("rate", "mae")
    assert results["rows"][0]["scores"]["mae"] < 0.2

    lines = b"item 3 was superb\nitem 4 was poor\n"
    status, output, errors = run_zoo(
        "predict", "out/savedmodels/gru", "--plugin", "rate.py", stdin=lines, cwd=tmp_path
    )
    assert output == "5\n2\n", errors
