"""`training.blend`: weights that are moved back towards their start."""

import numpy as np
import pytest

import training
from zoo.engine.task import Task
from zoo.keras_file import load_task


@pytest.mark.slow
def test_the_final_weights_lie_between_the_start_and_those_of_plain_training(
    tiny_checkpoint, write_table, tmp_path, monkeypatch
):
    monkeypatch.setattr(Task, "export", lambda *_, **__: None)
    folder, _ = tiny_checkpoint("bert", "pretraining")
    path = write_table(["text", "label"], [(f"the dog {n}", "ab"[n % 2]) for n in range(40)])
    shared = {"validations": 1, "precision": "float32", "learning_rate": 1e-3, "warmup_steps": 1}
    own = {"start": {"learning_rate": 1e-12}, "plain": {}, "blended": {"blend": 0.25}}
    models = {name: {"pretrained": str(folder), "training": shared | own[name]} for name in own}
    recipe = {"task": "classify", "data": {"train": path}, "budget": {"steps": 3}, "models": models}
    start, plain, blended = (
        np.array(load_task(run.keras).encoder.blocks[0].expand.kernel)
        for run in training.train(recipe, tmp_path / "out")[:3]
    )
    assert np.abs(plain - start).max() > 1e-4
    assert np.allclose(blended, 0.75 * plain + 0.25 * start, atol=1e-6)
