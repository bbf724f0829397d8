import pytest

import training
import zoo
from training.loop import fitting


@pytest.fixture(scope="session")
def recipe(pairs, write_pairs, tmp_path_factory):
    return {
        "task": "translate",
        "data": {"train": write_pairs(tmp_path_factory.mktemp("data"), "train", pairs)},
        "tokenizer": {"kind": "word", "size": 14},
        "metric": "chrf",
        "budget": {"steps": 40},
        "training": {
            "batch_tokens": 200,
            "validations": 4,
            "max_length": 8,
            "precision": "float32",
        },
        "models": {
            "tiny": dict(architecture="transformer", layers=1, width=16, heads=2, feed_forward=16)
        },
    }


@pytest.fixture(scope="session")
def finished(recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    training.compare(recipe, out)
    return out


@pytest.fixture
def no_export(monkeypatch):
    """Exporting takes most of a tiny run's time."""
    monkeypatch.setattr(zoo.Translator, "export", lambda *arguments, **options: None)


@pytest.fixture
def scripted(monkeypatch):
    """Validation gives these scores in turn. Returns the weights at each validation."""

    def script(*scores):
        remaining, seen = iter(scores), []

        def validation(model, *rest):
            return lambda: (
                seen.append(model.get_weights()) or {"loss": 1.0, "score": next(remaining)}
            )

        monkeypatch.setattr(fitting, "validation", validation)
        return seen

    return script
