"""A checkpoint's regression or multi-label head, against the outputs of Transformers."""

import json
import runpy
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import zoo
from zoo.tasks.loading import load_as

EXACTNESS = Path(__file__).parents[3] / "benchmarks/exactness.py"


def configure(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize(
    ("head", "config", "task", "pairs"),
    [
        ("classifier", {"problem_type": "single_label_classification"}, "classify", False),
        ("classifier", {"function_to_apply": "sigmoid"}, "multi-label", False),
        ("multi-label", {}, "multi-label", False),
        ("regression", {"problem_type": None}, "regress", False),
        ("regression", {"problem_type": "multi_label_classification"}, "multi-label", False),
        ("regression", {"sbert_ce_default_activation_function": "Identity"}, "regress", True),
    ],
)
def test_the_config_decides_the_task(head, config, task, pairs, tiny_checkpoint):
    folder, _ = tiny_checkpoint("bert", head)
    configure(folder, **config)
    model = load_as(str(folder))
    assert (model.TASK, model.takes_pairs) == (task, pairs)


def test_a_regression_head_with_several_outputs_is_refused_and_its_encoder_is_not(tiny_checkpoint):
    folder, _ = tiny_checkpoint("bert", "classifier")
    configure(folder, problem_type="regression")
    with pytest.raises(zoo.InputError, match="a regression head with several outputs"):
        load_as(str(folder))
    assert load_as(str(folder), "embed").TASK == "embed"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "head"), [("bert", "multi-label"), ("xlm-roberta", "regression")]
)
def test_an_export_gives_the_outputs_of_transformers(family, head, tiny_checkpoint):
    folder, recorded = tiny_checkpoint(family, head)
    gaps = runpy.run_path(EXACTNESS)["measure"](recorded | {"model": str(folder)})
    assert len(gaps) == 2 and max(gaps.values()) < 1e-4, gaps


@pytest.mark.slow
def test_fine_tuning_starts_from_the_checkpoints_values(tiny_checkpoint):
    folder, recorded = tiny_checkpoint("bert", "regression")
    cases = [case for case in recorded["regress"] if "text_pair" in case]
    pairs = [(case["text"], case["text_pair"]) for case in cases]
    model = zoo.Regressor(zoo.Encoder.from_pretrained(folder), pairs=True, mean=-1, deviation=2)
    model.batches([(*pair, 0.5) for pair in pairs])
    assert_allclose(model.values(pairs), [case["value"] for case in cases], atol=1e-4)


@pytest.mark.slow
def test_fine_tuning_starts_from_the_checkpoints_probabilities(tiny_checkpoint):
    folder, recorded = tiny_checkpoint("bert", "multi-label")
    case = recorded["multi_label"][0]
    model = zoo.MultiLabelClassifier(zoo.Encoder.from_pretrained(folder), labels=["Fear", "joy"])
    model.batches([(case["text"], ["joy"])])
    assert_allclose(model.probabilities([case["text"]])[0], case["probabilities"][::-2], atol=1e-4)
