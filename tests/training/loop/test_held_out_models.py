"""Probes, fine-tuning from them, folds, refits and students, through whole recipes."""

import itertools
import json

import numpy as np
import pytest

import training
import zoo
from savedmodels.runtime.exported import Exported
from training.loop import fitting, job
from training.loop.reuse import Reuse
from training.loop.trainer import Trainer
from zoo import EncoderTask
from zoo.engine.task import Task
from zoo.keras_file import load_task
from zoo_io.errors import InputError

pytestmark = pytest.mark.slow

WORDS = ["the", "old", "dog", "cat", "sees", "runs"]
TEXTS = [" ".join(words) for words in itertools.permutations(WORDS, 3)]
TINY = dict(architecture="transformer", layers=1, width=8, heads=1, feed_forward=8)
QUICK = {"optimizer": "adamw", "validations": 2, "precision": "float32"}


@pytest.fixture
def in_memory(monkeypatch):
    """Exports take most of a tiny run's time."""
    monkeypatch.setattr(Task, "export", lambda *_, **__: None)
    monkeypatch.setattr(job, "train_baselines", lambda *_: [])


@pytest.fixture
def materials(monkeypatch):
    """Return what each fit was given to learn from, in order."""
    seen, material = [], Trainer._material

    def watched(self, order, model, lesson):
        seen.append((order, material(self, order, model, lesson)))
        return seen[-1][1]

    monkeypatch.setattr(Trainer, "_material", watched)
    return seen


def test_a_probes_export_gives_the_answers_that_were_validated(
    tiny_sentence_encoder, write_table, tmp_path, monkeypatch
):
    """The value is a pair's cosine plus a feature, which only a rightly folded head can give."""
    folder, _ = tiny_sentence_encoder("first-token")
    read, read_out = [], EncoderTask.read_out
    monkeypatch.setattr(
        EncoderTask, "read_out", lambda self, rows: read.extend(rows) or read_out(self, rows)
    )
    rows = [(a, TEXTS[n * 7 % 120], "uv"[n % 2], 1000 + 50 * (n % 2)) for n, a in enumerate(TEXTS)]
    path = write_table(["text", "other", "kind", "value"], rows)
    data = {"train": path, "columns": {"text_pair": "other", "features": ["kind"]}}
    models = {"probe": {"pretrained": str(folder), "features": "probe"}}
    probe, *_ = training.train(
        {"task": "regress", "data": data, "models": models}, tmp_path / "out"
    )

    assert len(read) == len(set(read)) == 108  # Each is embedded once, and the test rows never.
    valid = map(json.loads, (tmp_path / "out/runs/_data/valid.jsonl").read_text().splitlines())
    *inputs, right = zip(*(row.values() for row in valid), strict=True)
    served = [
        found["value"] for found in Exported(probe.savedmodel).call("serving_default", *inputs)
    ]
    error = np.sqrt(np.mean((np.array(served) - right) ** 2))
    assert error == pytest.approx(probe.validation, abs=1e-3) and error < 2


def test_fine_tuning_starts_from_the_probe_and_a_student_from_its_layers(
    tiny_sentence_encoder, write_table, tmp_path, in_memory, materials
):
    folder, _ = tiny_sentence_encoder("first-token")
    path = write_table(["text", "label"], [(text, text.split()[0]) for text in TEXTS])
    still = {"learning_rate": 1e-9, "validations": 1, "precision": "float32"}
    models = {
        "tuned": {"pretrained": str(folder), "freeze_layers": 1, "training": {"refit": True}},
        "small": {"teacher": "tuned", "teacher_layers": [2], "augment": 30},
    }
    recipe = {"task": "classify", "data": {"train": path}, "budget": {"steps": 2}, "models": models}
    tuned, small = (
        load_task(run.keras)
        for run in training.train(recipe | {"training": still}, tmp_path / "out")
    )

    (_, validated), (_, own), (_, taught) = materials
    assert ("dog", "dog") in validated.examples and len(validated.corpus.valid) == 12
    assert set(own.examples) - set(validated.examples) == set(validated.corpus.valid)
    texts, labels = zip(*own.examples, strict=True)
    assert np.mean(np.array(tuned.classify(texts)) == labels) > 0.3  # Chance is a sixth.
    assert np.allclose(np.linalg.norm(tuned.prototypes, axis=1), 1)
    assert tuned.options.temperature != 1
    assert not tuned.encoder.blocks[0].trainable and tuned.encoder.blocks[1].trainable

    (block,) = small.encoder.blocks
    assert np.allclose(block.expand.kernel, tuned.encoder.blocks[1].expand.kernel, atol=1e-6)
    texts, soft = zip(*taught.examples, strict=True)
    assert [answer.answer is None for answer in soft].count(False) == 108 < len(soft)
    assert small.options.temperature == 1  # Its teacher knows the validation examples.
    probabilities = np.exp([answer.logits for answer in soft])
    probabilities /= probabilities.sum(1, keepdims=True)
    assert np.allclose(probabilities, tuned.probabilities(texts), atol=1e-4)

    with pytest.raises(InputError, match="none is left to validate more training on"):
        training.train(recipe | {"training": still, "budget": {"steps": 4}}, tmp_path / "out")


def test_no_fold_model_nor_its_teacher_has_seen_the_rows_that_it_answers(
    write_table, tmp_path, in_memory, materials, monkeypatch
):
    path = write_table(["text", "label"], [(text, text.split()[0]) for text in TEXTS])
    models = {"big": TINY, "small": TINY | {"teacher": "big", "augment": 0}}
    recipe = {
        "task": "classify",
        "data": {"train": path},
        "tokenizer": {"kind": "word", "size": 10},
        "folds": 2,
        "budget": {"steps": 4},
        "training": QUICK,
        "models": models,
    }
    compile_model = fitting.compile_model

    def stop_in_the_second_fold(model, settings):
        if len(materials) == 2:
            raise KeyboardInterrupt
        return compile_model(model, settings)

    monkeypatch.setattr(fitting, "compile_model", stop_in_the_second_fold)
    with pytest.raises(KeyboardInterrupt):
        training.train(recipe, tmp_path / "out")
    big, small = training.train(recipe, tmp_path / "out")

    fits = " ".join(f"{order.name}-{order.fold}" for order, _ in materials)
    assert fits == "big-0 big-1 big-1 big-None big-0 small-0 big-1 small-1 small-None"
    for order, material in materials:
        learnt = {text for text, _ in material.examples}
        held_out = set() if order.fold is None else {text for text, _ in material.corpus.valid}
        assert learnt == set(TEXTS) - held_out and len(held_out) in (0, 60)
    for system in (big, small):
        assert len(system.out_of_fold.lines) == 120 and system.steps in (4, 8)
    summary = json.loads((big.keras.parent / "summary.json").read_text())
    temperature = summary["validation"]["calibration"]["temperature"]
    assert load_task(big.keras).options.temperature == temperature


def test_a_translator_learns_its_teachers_translations(
    recipe, trained, tmp_path, in_memory, materials
):
    trained.save(tmp_path / "teacher.keras")
    (tmp_path / "more.txt").write_text("two two two two two\n")
    student = recipe["models"]["tiny"] | {"teacher": tmp_path / "teacher.keras"}
    overrides = {"data.unlabelled": tmp_path / "more.txt", "budget.steps": 1}
    (run,) = training.train(
        recipe | {"models": {"small": student}}, tmp_path / "out", overrides=overrides
    )
    sources, targets = map(list, zip(*materials[0][1].examples, strict=True))
    assert run.error is None and sources[-1] == "two two two two two"
    assert targets[-20:] == trained.translate(sources[-20:])


def test_a_model_that_is_used_again_learns_as_a_new_one_does(tiny_checkpoint):
    folder, _ = tiny_checkpoint("bert", "pretraining")

    def build():
        return zoo.Classifier(zoo.Encoder.from_pretrained(folder), labels=WORDS)

    def fitted(model):
        if not model.compiled:
            model.compile()
        batches = model.plan_batches([(text, text.split()[0]) for text in TEXTS], 100)
        model.fit(batches.stream(0), steps_per_epoch=5, verbose=0)
        return np.concatenate([weight.ravel() for weight in model.get_weights()])

    reuse = Reuse()
    model = reuse.model("a run", build)
    first = fitted(model)
    assert reuse.model("a run", build) is model and np.array_equal(fitted(model), first)
    assert not np.array_equal(fitted(model), first)
