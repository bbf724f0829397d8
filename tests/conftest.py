import ctypes
import gc
import io
import itertools
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import hypothesis
import pytest
from playwright.sync_api import sync_playwright

if "PYTEST_XDIST_WORKER" in os.environ:  # Each worker has a core of its own.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
# For a tiny model, optimising its machine code takes longer than running it.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")

import zoo.testing  # isort: skip (it must come before TensorFlow)
import keras
import tensorflow as tf

zoo.testing.split_cpu()
# It takes one trace for each of several tests' models for retracing, and warns whichever is last.
logging.getLogger("tensorflow").setLevel(logging.ERROR)
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
# Optimising a tiny model's graph takes longer than running it. Most subprocesses do optimise.
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
gc.set_threshold(50_000)
gc.freeze()  # A comparison collects after each model, and need not search the libraries.
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis.settings.load_profile("seeded")

WORDS = {"one": "eins", "two": "zwei", "three": "drei", "four": "vier", "five": "fünf"}


def pytest_collection_modifyitems(items):
    """Start with the longest tests, so that neither worker waits for them at the end."""
    items.sort(key=lambda item: item.path.name != "test_as_users_run_it.py")


@pytest.fixture(autouse=True)
def return_memory():
    """Free a slow test's graphs, which hang in reference cycles, and hand their memory back.

    This only slows the growth, so `make test-slow` starts new workers for each folder.
    """
    started = time.monotonic()
    yield
    if time.monotonic() - started > 1:
        gc.collect()
        gc.freeze()  # What TensorFlow still holds would make every later collection slower.
        if sys.platform == "linux":
            ctypes.CDLL(None).malloc_trim(0)


@pytest.fixture(scope="session")
def needs():
    """Skip a test for lack of something, except in CI, where that is a failure."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def hard_inputs():
    return Path(__file__).with_name("hard-inputs")


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """Return a new copy of a tiny Hugging Face checkpoint, and Transformers' outputs for it.

    The families and their heads are listed in `tests/zoo/pretrained/recorded/tiny_models.py`.
    """

    def copy(family, head):
        stored = Path(__file__).parent / "zoo/pretrained/recorded/tiny" / family
        folder = tmp_path_factory.mktemp(f"{family}-{head}")
        for path in [*stored.glob("*.*"), *(stored / head).iterdir()]:
            shutil.copy(path, folder)
        return folder, json.loads((folder / "outputs.json").read_bytes())

    return copy


@pytest.fixture(scope="session")
def tiny_sentence_encoder(tiny_checkpoint):
    """Return a new copy of a tiny sentence encoder, and Sentence Transformers' vectors for it.

    The variants are listed in `tests/zoo/pretrained/recorded/record_sentences.py`.
    """

    def copy(variant):
        folder, _ = tiny_checkpoint("bert", "pretraining")
        stored = Path(__file__).parent / "zoo/pretrained/recorded/sentences" / variant
        shutil.copytree(stored, folder, dirs_exist_ok=True)
        return folder, json.loads((folder / "outputs.json").read_bytes())

    return copy


@pytest.fixture(scope="session")
def pairs():
    """Every English number sequence of three and four words, with its German."""
    sequences = [words for length in (3, 4) for words in itertools.product(WORDS, repeat=length)]
    return [(" ".join(words), " ".join(WORDS[word] for word in words)) for words in sequences]


@pytest.fixture(scope="session")
def write_pairs():
    def write(folder, stem, pairs):
        files = {"source": folder / f"{stem}.en", "target": folder / f"{stem}.de"}
        for path, lines in zip(files.values(), zip(*pairs, strict=True), strict=True):
            path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return {side: str(path) for side, path in files.items()}

    return write


@pytest.fixture(scope="session")
def trained(pairs):
    """A small Transformer that has learnt `pairs`."""
    keras.utils.set_random_seed(0)
    sizes = dict(layers=1, width=32, heads=2, feed_forward=64, dropout=0)
    encoder, decoder = zoo.TransformerEncoder(**sizes), zoo.TransformerDecoder(**sizes)
    model = zoo.Translator(encoder, decoder, zoo.text.learn_bpe(pairs, 400), max_length=40)
    model.compile(schedule={"learning_rate": 0.01})
    model.fit(model.batches(pairs, tokens=200), epochs=15, verbose=0)
    return model


@pytest.fixture(scope="session")
def exported(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("exported") / "numbers"
    trained.export(path)
    return path


@pytest.fixture(scope="session")
def run_zoo():
    def run(*arguments, stdin=b"", cwd=None):
        command = [sys.executable, "-m", "zoo_cli", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


@pytest.fixture
def browser(needs):
    path = os.environ.get("ZOO_BROWSER") or shutil.which("chromium")
    needs(path, "needs `chromium` on PATH, or a browser's path in ZOO_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_report(browser):
    """A report in Chromium. It must make no request, log no error, and fit a phone."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(180_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda one: one.url.startswith(("file:", "data:")) or faults.append(one.url))
    yield lambda path: page.goto(path.as_uri()) and page
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")
    assert faults == []


@pytest.fixture(scope="session")
def tiny_backbone():
    """Return a small random KerasHub backbone of a family, and its tokenizer."""
    import keras_hub
    import sentencepiece

    models, texts = keras_hub.models, [" ".join(WORDS), " ".join(WORDS.values())] * 5

    def pieces(pad, **ids):
        proto = io.BytesIO()
        ids = ids or dict(pad_id=0, unk_id=1, bos_id=2, eos_id=3, pad_piece=pad)
        marks = dict(bos_piece="[CLS]", eos_piece="[SEP]", user_defined_symbols="[MASK]")
        marks = marks if pad else {}
        settings = dict(vocab_size=30, hard_vocab_limit=False, minloglevel=2)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts), model_writer=proto, **ids, **marks, **settings
        )
        return proto.getvalue()

    listed = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    letters = ["<s>", "<pad>", "</s>", "<mask>", *"Ġefhinortuvw", "on", "one", "<|endoftext|>"]
    merged = dict(zip(letters, range(99), strict=False)), ["o n", "on e"]
    tokenizers = {
        "Albert": lambda kind: kind(pieces("<pad>")),
        "FNet": lambda kind: kind(pieces("<pad>")),
        "DebertaV3": lambda kind: kind(pieces("[PAD]")),
        "XLMRoberta": lambda kind: kind(pieces("", unk_id=0, bos_id=1, eos_id=2)),
        "Roberta": lambda kind: kind(*merged),
        "GPT2": lambda kind: kind(*merged),
    }
    further = {
        "Albert": dict(num_heads=2, embedding_dim=4),
        "Electra": dict(num_heads=2, embedding_dim=4),
        "DebertaV3": dict(num_heads=2, bucket_size=8),
        "FNet": {},
    }

    def make(family):
        keras.utils.set_random_seed(0)
        build = tokenizers.get(family, lambda kind: kind(listed, lowercase=True))
        tokenizer = build(getattr(models, f"{family}Tokenizer"))
        sizes = dict(num_layers=1, hidden_dim=8, intermediate_dim=8, max_sequence_length=16)
        sizes |= further.get(family, dict(num_heads=2))
        backbone = getattr(models, f"{family}Backbone")(tokenizer.vocabulary_size(), **sizes)
        return backbone, tokenizer

    return make
