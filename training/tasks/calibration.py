"""Scaling logits so that a model is right as often as it says (Platt 1999; Guo et al. 2017)."""

import numpy as np
import scipy

TEMPERATURES = 0.05, 20.0  # the lowest and the highest


def fit_temperature(logits: np.ndarray, right: np.ndarray) -> float:
    """Return the temperature under which the `right` one of each row's logits is likeliest.

    As in Platt's method, the targets allow for one more error than was seen. Otherwise a few
    examples without an error would make the model certain of everything.
    """
    if not len(right):
        return 1.0
    doubt = 1 / (len(right) + 2)
    others = logits.copy()
    others[np.arange(len(right)), right] = -np.inf
    wanted = (1 - doubt) * logits[np.arange(len(right)), right] + doubt * others.max(1)

    def loss(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        return float(np.mean(scipy.special.logsumexp(scale * logits, axis=1) - scale * wanted))

    found = scipy.optimize.minimize_scalar(loss, bounds=np.log(TEMPERATURES), method="bounded")
    return float(np.exp(found.x))


def fit_temperature_and_offset(logits: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Return t and b, shared by all labels, for probabilities sigmoid(logits / t + b)."""
    logits, positives = logits.ravel(), int(truth.sum())
    if positives in (0, truth.size):
        return 1.0, 0.0
    targets = np.where(
        truth.ravel(), (positives + 1) / (positives + 2), 1 / (truth.size - positives + 2)
    )

    def loss(values: np.ndarray) -> tuple[float, list[float]]:
        scaled = values[0] * logits + values[1]
        errors = scipy.special.expit(scaled) - targets
        mean = np.mean(np.logaddexp(0, scaled) - targets * scaled)
        return mean, [np.mean(errors * logits), np.mean(errors)]

    bounds = [(1 / TEMPERATURES[1], 1 / TEMPERATURES[0]), (None, None)]
    scale, offset = scipy.optimize.minimize(loss, [1.0, 0.0], jac=True, bounds=bounds).x
    return float(1 / scale), float(offset)
