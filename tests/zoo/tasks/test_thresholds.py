import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import accuracy_score, f1_score

from zoo import InputError
from zoo.tasks.multi_label.thresholds import choose_thresholds

SCORES = {
    "f1": lambda truth, chosen: f1_score(truth, chosen, average="macro", zero_division=0),
    "micro_f1": lambda truth, chosen: f1_score(truth, chosen, average="micro"),
    "exact_match": accuracy_score,
}


def calibrated(rows, mean_logits, seed):
    """Return probabilities, and labels that are drawn by them."""
    chance = np.random.default_rng(seed)
    probabilities = expit(chance.normal(mean_logits, 2.5, [rows, len(mean_logits)]))
    return probabilities, chance.random(probabilities.shape) < probabilities


@pytest.mark.parametrize("metric", SCORES)
def test_thresholds_do_as_well_as_the_best_shared_one_for_a_timid_model(metric):
    probabilities, truth = calibrated(3000, [-1, -3, -5], seed=0)
    probabilities /= 20
    found = SCORES[metric](truth, probabilities >= choose_thresholds(probabilities, truth, metric))
    best = max(SCORES[metric](truth, probabilities >= cut) for cut in np.linspace(0, 0.05, 20))
    assert found > best - 0.01


def test_a_common_label_gets_its_own_threshold():
    truth = np.random.default_rng(0).random([400, 2]) < 0.4
    probabilities = np.where(truth, [0.2, 0.95], [0.1, 0.8])
    assert ((probabilities >= choose_thresholds(probabilities, truth)) == truth).all()


def test_rare_labels_do_better_on_new_data_than_with_their_own_best_thresholds():
    mean_logits = [-2] * 5 + [-7] * 25
    probabilities, truth = calibrated(200, mean_logits, seed=0)
    order = np.argsort(-probabilities, axis=0)
    hits = np.take_along_axis(truth, order, 0).cumsum(0)
    best = (hits / (np.arange(1, 201)[:, None] + truth.sum(0))).argmax(0)
    overfitted = np.take_along_axis(probabilities, order, 0)[best, range(30)]
    new_probabilities, new_truth = calibrated(20_000, mean_logits, seed=1)
    found, naive = (
        SCORES["f1"](new_truth, new_probabilities >= thresholds)
        for thresholds in (choose_thresholds(probabilities, truth), overfitted)
    )
    assert found > naive + 0.02


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", SCORES)
@pytest.mark.parametrize("probabilities", [[[0.0, 1.0], [1.0, 0.0]], [[0.3, 0.3], [0.3, 0.3]]])
def test_a_label_without_positive_examples_gets_a_threshold(metric, probabilities):
    found = choose_thresholds(probabilities, [[0, 0], [1, 0]], metric)
    assert found.shape == (2,) and ((found > 0) & (found <= 1)).all()
    assert choose_thresholds(probabilities, np.zeros([2, 2]), metric).tolist() == [0.5, 0.5]


def test_another_metric_or_shape_is_refused():
    with pytest.raises(InputError, match="Did you mean 'micro_f1'"):
        choose_thresholds([[0.5]], [[1]], "micro-f1")
    with pytest.raises(InputError, match="same two sizes"):
        choose_thresholds([[0.5]], [1])
