"""Opening a checkpoint: its heads, its faults and its download.

The checkpoints here have the first BERTs' names for a norm's weights, and NumPy gives their
outputs for any ids. `test_families.py` compares each family with Transformers.
"""

import http.server
import json
import threading

import huggingface_hub
import keras
import numpy as np
import pytest
import safetensors.numpy
import tokenizers
from numpy.testing import assert_allclose
from scipy.special import erf, softmax

import zoo
from zoo.pretrained import hub, pinned
from zoo.pretrained.tokenizer_files import TokenizerFiles
from zoo.tasks.loading import load_as

VOCABULARY = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "##b", "c"]
WIDTH = 8
BLOCK_LAYERS = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
)
HEADS = {
    "bert": ("bert.pooler.dense", "classifier"),
    "roberta": ("classifier.dense", "classifier.out_proj"),
}


def write_checkpoint(folder, family, ids, segments):
    """Returns the pooled vector and the label probabilities of one input."""
    chance, stored = np.random.default_rng(0), {}
    prefix = f"{family}."

    def weight(name, *shape):
        return stored.setdefault(name, chance.normal(0, 0.5, shape).astype("float32"))

    def linear(name, x, units=WIDTH):
        return x @ weight(f"{name}.weight", units, x.shape[-1]).T + weight(f"{name}.bias", units)

    def norm(name, x):
        standard = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return standard * weight(f"{name}.gamma", WIDTH) + weight(f"{name}.beta", WIDTH)

    x = weight(f"{prefix}embeddings.word_embeddings.weight", len(VOCABULARY), WIDTH)[ids]
    positions = np.arange(len(ids)) + 2 * (prefix == "roberta.")
    x = x + weight(f"{prefix}embeddings.position_embeddings.weight", 20, WIDTH)[positions]
    x = x + weight(f"{prefix}embeddings.token_type_embeddings.weight", 2, WIDTH)[segments]
    x = norm(f"{prefix}embeddings.LayerNorm", x)
    names = (f"{prefix}encoder.layer.0.{layer}" for layer in BLOCK_LAYERS.split())
    *qkv, out, first_norm, up, down, second_norm = names
    q, k, v = (linear(name, x).reshape(-1, 2, WIDTH // 2).transpose(1, 0, 2) for name in qkv)
    heads = softmax(q @ k.transpose(0, 2, 1) / (WIDTH // 2) ** 0.5, axis=-1) @ v
    x = norm(first_norm, x + linear(out, heads.transpose(1, 0, 2).reshape(-1, WIDTH)))
    wide = linear(up, x, 12)
    x = norm(second_norm, x + linear(down, wide * (1 + erf(wide / 2**0.5)) / 2))
    pooled = np.tanh(linear(HEADS[family][0], x[0]))
    probabilities = softmax(linear(HEADS[family][1], pooled, 3))
    follows = linear("cls.seq_relationship", pooled, 2)

    sizes = dict(
        num_hidden_layers=1, hidden_size=WIDTH, num_attention_heads=2, intermediate_size=12
    )
    sizes |= dict(max_position_embeddings=20)
    config = {"model_type": family, **sizes, "id2label": dict(enumerate(["NO", "MAYBE", "YES"]))}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY))
    safetensors.numpy.save_file(stored, folder / "model.safetensors")
    return follows, probabilities


PAIR, IDS, SEGMENTS = ("A ab", "c?"), [2, 5, 5, 7, 3, 8, 0, 3], [0, 0, 0, 0, 0, 1, 1, 1]


@pytest.fixture
def folder(tmp_path):
    write_checkpoint(tmp_path, "bert", IDS, SEGMENTS)
    return tmp_path


@pytest.mark.slow
def test_a_classifier_with_old_names_loads_and_names_what_it_leaves_unused(tmp_path, caplog):
    _, expected = write_checkpoint(tmp_path, "bert", IDS, SEGMENTS)
    model = load_as(str(tmp_path), pairs=True)
    assert model.labels == ("NO", "MAYBE", "YES")
    assert_allclose(model.probabilities([PAIR, ("a b c a b c a b", "")])[0], expected, atol=1e-5)
    assert "this task does not use its next-sentence head.\n" in caplog.text
    assert "a new" not in caplog.text


@pytest.mark.slow
def test_the_segments_that_weights_were_trained_with_are_stored(tmp_path):
    _, with_two = write_checkpoint(tmp_path, "roberta", IDS, SEGMENTS)
    _, with_one = write_checkpoint(tmp_path, "roberta", IDS, [0] * len(IDS))
    model = load_as(str(tmp_path), pairs=True)
    model.save(tmp_path / "own.keras")
    again = zoo.Classifier(zoo.Encoder.from_pretrained(tmp_path / "own.keras"), pairs=True)
    assert_allclose(again.probabilities([PAIR])[0], with_one, atol=1e-5)
    config = {key: value for key, value in model.get_config().items() if key != "second_segment"}
    of_format_1 = zoo.Classifier.from_config(config)
    of_format_1.set_weights(model.get_weights())
    assert_allclose(of_format_1.probabilities([PAIR])[0], with_two, atol=1e-5)


@pytest.mark.slow
def test_a_checkpoints_classifier_reads_past_its_positions(folder, caplog):
    found = load_as(str(folder)).probabilities(["a " * 30 + "b", "a " * 30 + "c"])
    assert np.abs(found[0] - found[1]).max() > 1e-4
    assert "cut" not in caplog.text.replace(str(folder), "")


@pytest.mark.slow
def test_a_head_is_kept_for_the_same_labels_in_another_order(tmp_path, caplog):
    _, expected = write_checkpoint(tmp_path, "bert", IDS, SEGMENTS)
    encoder = zoo.BertEncoder.from_pretrained(tmp_path)
    model = zoo.Classifier(encoder, labels=["maybe", "no", "yes"], pairs=True)
    assert_allclose(model.probabilities([PAIR])[0], expected[[1, 0, 2]], atol=1e-5)
    zoo.Classifier(encoder, labels=["cat", "dog"])
    assert "its classifier head" in caplog.text
    assert "a new classifier head will be learnt from your data." in caplog.text


def test_labels_that_differ_in_case_do_not_share_an_output(folder, caplog):
    zoo.Classifier(zoo.Encoder.from_pretrained(folder), labels=["NO", "no"])
    assert "a new classifier head will be learnt from your data." in caplog.text


def test_the_next_sentence_head_is_loaded(tmp_path, caplog):
    expected, _ = write_checkpoint(tmp_path, "bert", IDS, SEGMENTS)
    model = zoo.Pretrainer(zoo.BertEncoder.from_pretrained(tmp_path))
    summary = model.encode({"ids": np.array([IDS]), "segments": np.array([SEGMENTS])}).summary
    assert_allclose(model.next_sentence(summary)[0], expected, atol=1e-4)
    assert "a new masked-LM head" in caplog.text


@pytest.mark.slow
def test_a_pretrained_encoder_feeds_a_decoder_with_another_tokenizer(folder, tmp_path):
    pairs = [("a b", "x y"), ("c", "z"), ("b a", "y x")]
    encoder = zoo.BertEncoder.from_pretrained(folder)
    decoder = zoo.TransformerDecoder(layers=1, width=16, heads=2, feed_forward=16, dropout=0)
    model = zoo.Translator(encoder, decoder, zoo.text.learn_words(pairs), features="mix")
    assert model.source_ids(["a b"]).numpy().tolist() == [[2, 5, 6, 3]]
    before = encoder.get_weights()
    model.compile(schedule={"learning_rate": 0.03})
    model.fit(model.batches(pairs).cache().repeat(200), verbose=0)
    assert all(map(np.array_equal, before, encoder.get_weights()))
    model.save(tmp_path / "model.keras")
    loaded = load_as(str(tmp_path / "model.keras"))
    assert loaded.translate([source for source, _ in pairs]) == [target for _, target in pairs]
    assert not loaded.encoder.trainable_weights


def rewrite(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def configure_tokenizer(folder, **config):
    (folder / "tokenizer_config.json").write_text(json.dumps(config))


def change_weights(folder, change):
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    changed = {name: change(name, array) for name, array in weights.items()}
    safetensors.numpy.save_file(changed, folder / "model.safetensors")


def as_int8(name, array):
    return array.astype("int8") if "query.weight" in name else array


def with_one_output(name, array):
    return array[:1] if name.startswith("classifier") else array


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-99])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: rewrite(f, model_type="xlm"), "a xlm model, and that family is not supported"),
        (lambda f: rewrite(f, auto_map={"AutoModel": "own.Model"}), "No code .* is run"),
        (lambda f: rewrite(f, num_hidden_layers=2), r"lacks the weight encoder\.layer\.1"),
        (lambda f: rewrite(f, intermediate_size=16), "has the shape"),
        (lambda f: cut_off(f / "model.safetensors"), "is cut off or damaged"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "Pickled weights"),
        (lambda f: (f / "vocab.txt").unlink(), "has no tokenizer.json"),
        (lambda f: (f / "config.json").unlink(), "has no config.json"),
        (lambda f: rewrite(f, tokenizer_class="BertweetTokenizer"), "is a BertweetTokenizer"),
        (
            lambda f: configure_tokenizer(f, tokenizer_class="BertJapaneseTokenizer"),
            "is a BertJapaneseTokenizer, which is not supported",
        ),
        (lambda f: configure_tokenizer(f, auto_map={"AutoTokenizer": ["a.B"]}), "its own code"),
        (lambda f: rewrite(f, quantization_config={"bits": 4}), "is quantized .*config.json"),
        (lambda f: change_weights(f, as_int8), "is quantized .*query.weight is stored as I8"),
    ],
)
def test_each_fault_of_a_folder_has_its_message(folder, spoil, message):
    spoil(folder)
    with pytest.raises(zoo.InputError, match=message):
        zoo.Encoder.from_pretrained(folder)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: rewrite(f, problem_type="multi_label_classification"), "a multi-label head"),
        (lambda f: rewrite(f, function_to_apply="sigmoid"), "a multi-label head"),
        (lambda f: change_weights(f, with_one_output), "a regression or scoring head"),
    ],
)
def test_a_classifier_does_not_take_a_head_without_a_softmax(folder, spoil, message, caplog):
    spoil(folder)
    encoder = zoo.Encoder.from_pretrained(folder)
    with pytest.raises(zoo.InputError, match=message):
        zoo.Classifier(encoder)
    zoo.Classifier(encoder, labels=["NO", "MAYBE", "YES"])
    assert "a new classifier head will be learnt from your data." in caplog.text


def write_generic_tokenizer(folder, pair, normalizer):
    """Write a tokenizer that only its tokenizer.json defines, and return it."""
    ids = {token: number for number, token in enumerate(VOCABULARY)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "[CLS] $A [SEP]", pair, [("[CLS]", 2), ("[SEP]", 3)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    configure_tokenizer(folder, tokenizer_class="PreTrainedTokenizerFast")
    return tokenizer


@pytest.mark.slow
@pytest.mark.parametrize("pair", ["[CLS] $A [SEP] $B:1 [SEP]:1", "[CLS] $A [SEP] [SEP] $B [SEP]"])
def test_a_generic_tokenizer_frames_pairs_as_its_file_says(folder, pair):
    theirs = write_generic_tokenizer(folder, pair, tokenizers.normalizers.BertNormalizer())
    expected = theirs.encode(*PAIR)
    _, probabilities = write_checkpoint(folder, "bert", expected.ids, expected.type_ids)
    found = load_as(str(folder), pairs=True).probabilities([PAIR])
    assert_allclose(found[0], probabilities, atol=1e-5)


@pytest.mark.parametrize(
    ("pair", "normalizer", "message"),
    [
        ("[CLS] $A $B [SEP]", tokenizers.normalizers.BertNormalizer(), "frames a pair as"),
        ("[CLS] $A [SEP] $B [SEP]", tokenizers.normalizers.NFKC(), "with NFKC"),
        ("[CLS] $A [SEP] $B [SEP]", None, "without BertNormalizer"),
    ],
)
def test_a_generic_tokenizer_with_other_steps_is_refused(folder, pair, normalizer, message):
    write_generic_tokenizer(folder, pair, normalizer)
    with pytest.raises(zoo.InputError, match=message):
        TokenizerFiles(folder).build(len(VOCABULARY))


def test_a_missing_head_is_not_exported_at_random(folder):
    with pytest.raises(zoo.InputError, match="no trained head to fill-mask with"):
        load_as(str(folder), "fill-mask")


MAIN_COMMIT, OLD_COMMIT = "0" * 40, "1" * 40


@pytest.fixture
def served(folder, tmp_path_factory, monkeypatch):
    """`folder` as the model `org/small` of a stand-in for Hugging Face.

    At the tag `old` its config has another dropout.
    """

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            files = {path.name: path.read_bytes() for path in folder.iterdir()}
            sha = OLD_COMMIT if "/old" in self.path or OLD_COMMIT in self.path else MAIN_COMMIT
            if sha == OLD_COMMIT:
                files["config.json"] = files["config.json"][:-1] + b', "hidden_dropout_prob": 0.3}'
            tree = [{"type": "file", "path": n, "size": len(b), "oid": n} for n, b in files.items()]
            known = "org/small" in self.path and "/absent" not in self.path
            name = self.path.rpartition("/")[2]
            listing = tree if "/tree/" in self.path else {"id": "org/small", "sha": sha}
            body = files.get(name) or json.dumps(listing).encode()
            self.send_response(200 if known else 404)
            if not known:
                self.send_header("X-Error-Code", "RepoNotFound")
            etag = name.encode().hex() + sha[0]
            for header in (("Content-Length", len(body)), ("ETag", etag), ("X-Repo-Commit", sha)):
                self.send_header(*header)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(b"" if server.cutting and name.endswith("tensors") else body)

        do_HEAD = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        where = dict(endpoint=f"http://127.0.0.1:{server.server_port}", token=False)
        where["cache_dir"], server.cutting = tmp_path_factory.mktemp("cache"), False
        download = huggingface_hub.snapshot_download
        monkeypatch.setattr(
            huggingface_hub, "snapshot_download", lambda name, **how: download(name, **how, **where)
        )
        yield server
        server.shutdown()


@pytest.mark.slow
def test_the_revision_that_was_loaded_is_recorded(served, tmp_path):
    assert pinned("org/small") == f"org/small@{MAIN_COMMIT}"
    assert zoo.Encoder.from_pretrained("org/small").options.dropout == 0.1
    assert zoo.Encoder.from_pretrained(f"org/small@{OLD_COMMIT}").options.dropout == 0.3
    load_as("org/small@old").save(tmp_path / "own.keras")
    keras.saving.load_model(tmp_path / "own.keras").export(tmp_path / "export")
    encoder = json.loads((tmp_path / "export/zoo.json").read_text())["architecture"]["encoder"]
    assert (encoder["pretrained"], encoder["dropout"]) == (f"org/small@{OLD_COMMIT}", 0.3)
    assert zoo.Encoder.from_pretrained(tmp_path / "own.keras").origin == encoder["pretrained"]


@pytest.mark.slow
def test_each_fault_of_a_download_has_its_message(served, monkeypatch):
    def refused(name, message):
        with pytest.raises(zoo.InputError, match=message):
            hub.locate(name, hub.EVERYTHING)

    refused("org/smal", "offers no model of that name")
    refused("org/small@absent", "no such model or revision")
    refused("org/small@", "put a branch, a tag or a commit's hash after the @")
    refused("./no/such/folder", "no such folder")
    served.cutting = True
    refused("org/small", "was cut off")
    served.cutting = False
    cached = hub.locate("org/small", hub.EVERYTHING)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert hub.locate("org/small", hub.EVERYTHING) == cached
    assert zoo.Encoder.from_pretrained("org/small").options.width == WIDTH
    refused("org/other", "not in the cache, and Hugging Face cannot be reached")


def test_the_note_on_unused_weights_is_one_line(tiny_checkpoint, caplog):
    folder, _ = tiny_checkpoint("bert", "pretraining")
    zoo.Classifier(zoo.Encoder.from_pretrained(folder), labels="ab")
    assert caplog.messages == [
        f"{folder}: this task does not use its masked-LM head and its next-sentence head; a new "
        "classifier head will be learnt from your data."
    ]
