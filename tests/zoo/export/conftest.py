import ast
import re
import subprocess
import sys

import keras
import numpy as np
import pytest

ALONE = """
import sys
for name in "tensorflow keras zoo zoo_io savedmodels".split():
    sys.modules[name] = None  # Importing it now fails.
"""


@pytest.fixture
def shaken():
    """Seed new weights, and add noise to them: some start at zero, and would hide a fault."""
    keras.utils.set_random_seed(0)

    def shake(model, deviation=0.3):
        random = np.random.default_rng(0)
        for weight in model.trainable_weights:
            weight.assign_add(random.normal(0, deviation, weight.shape))
        return model

    return shake


@pytest.fixture(scope="session")
def run_card():
    """Return one of the outputs of a model card's lines, run without TensorFlow and the zoo."""

    def run(folder, output):
        (lines,) = re.findall(r"(?s)```python\n(.*?)```", (folder / "MODEL_CARD.md").read_text())
        ending = f"\nimport numpy\nprint(repr(numpy.asarray(outputs[{output!r}]).tolist()))"
        printed = subprocess.check_output(
            [sys.executable, "-c", ALONE + lines + ending], cwd=folder
        )
        return ast.literal_eval(printed.decode().splitlines()[-1])

    return run
