"""The notebooks in `examples/` run from top to bottom, and their models learn."""

import os
from pathlib import Path

import nbclient
import nbformat
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
# A last cell for each, which checks what the text promises.
CHECKS = {
    "compare_on_a_dataframe": (
        "assert histories.keys() == {'gru', 'transformer'}\n"
        "assert max(row.scores['accuracy'] for row in results.rows) > 90"
    ),
    "your_own_model": "assert results.rows[0].scores['accuracy'] > 90",
    "your_own_attention": "assert list(model.predict(texts)) == ['1987-03-14', '1989-11-09']",
}


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs(path, needs, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    if any("from_pretrained(" in cell.source for cell in notebook.cells):
        needs(os.environ.get("ZOO_HUB_TESTS"), "downloads from Hugging Face; set ZOO_HUB_TESTS=1")
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS[path.stem]))
    nbclient.execute(notebook, cwd=tmp_path, timeout=900)
