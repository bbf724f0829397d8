"""Small random checkpoints in each family's layout, against the same model in NumPy."""

import http.server
import json
import threading

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose
from scipy.special import erf, softmax

import zoo
from zoo.pretrained import hub
from zoo.tasks.loading import load_as

VOCABULARY = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "##b", "c"]
WIDTH = 8
BERT_BLOCK = (
    "encoder.layer.0.",
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
)
DISTILLED_BLOCK = (
    "transformer.layer.0.",
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm ffn.lin1 "
    "ffn.lin2 output_layer_norm",
)
HEADS = {
    "bert": ("bert.pooler.dense", "classifier"),
    "camembert": ("classifier.dense", "classifier.out_proj"),
    "distilbert": ("pre_classifier", "classifier"),
}


def write_checkpoint(folder, family, ids, segments):
    """Returns the pooled vector and the label probabilities of one input."""
    chance, stored = np.random.default_rng(0), {}
    prefix = {"camembert": "roberta"}.get(family, family) + "."

    def weight(name, *shape):
        return stored.setdefault(name, chance.normal(0, 0.5, shape).astype("float32"))

    def linear(name, x, units=WIDTH):
        return x @ weight(f"{name}.weight", units, x.shape[-1]).T + weight(f"{name}.bias", units)

    def norm(name, x):
        standard = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return standard * weight(f"{name}.gamma", WIDTH) + weight(f"{name}.beta", WIDTH)

    x = weight(f"{prefix}embeddings.word_embeddings.weight", len(VOCABULARY), WIDTH)[ids]
    positions = np.arange(len(ids)) + 2 * (family == "camembert")
    x = x + weight(f"{prefix}embeddings.position_embeddings.weight", 20, WIDTH)[positions]
    if family != "distilbert":
        x = x + weight(f"{prefix}embeddings.token_type_embeddings.weight", 2, WIDTH)[segments]
    x = norm(f"{prefix}embeddings.LayerNorm", x)
    block, names = DISTILLED_BLOCK if family == "distilbert" else BERT_BLOCK
    *qkv, out, first_norm, up, down, second_norm = (prefix + block + one for one in names.split())
    q, k, v = (linear(name, x).reshape(-1, 2, WIDTH // 2).transpose(1, 0, 2) for name in qkv)
    heads = softmax(q @ k.transpose(0, 2, 1) / (WIDTH // 2) ** 0.5, axis=-1) @ v
    x = norm(first_norm, x + linear(out, heads.transpose(1, 0, 2).reshape(-1, WIDTH)))
    wide = linear(up, x, 12)
    x = norm(second_norm, x + linear(down, wide * (1 + erf(wide / 2**0.5)) / 2))
    pooled = linear(HEADS[family][0], x[0])
    pooled = np.maximum(pooled, 0) if family == "distilbert" else np.tanh(pooled)
    probabilities = softmax(linear(HEADS[family][1], pooled, 3))
    follows = linear("cls.seq_relationship", pooled, 2)

    sizes = dict(
        num_hidden_layers=1, hidden_size=WIDTH, num_attention_heads=2, intermediate_size=12
    )
    sizes |= dict(n_layers=1, dim=WIDTH, n_heads=2, hidden_dim=12, max_position_embeddings=20)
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


@pytest.mark.parametrize("family", HEADS)
def test_a_classifier_of_pairs_gives_numpys_probabilities(tmp_path, family, caplog):
    _, expected = write_checkpoint(tmp_path, family, IDS, SEGMENTS)
    model = load_as(str(tmp_path), pairs=True)
    assert model.labels == ("NO", "MAYBE", "YES")
    assert_allclose(model.probabilities([PAIR, ("a b c a b c a b", "")])[0], expected, atol=1e-5)
    assert "left unused: cls.seq_relationship.bias, cls.seq_relationship.weight.\n" in caplog.text
    assert "random" not in caplog.text


def test_a_head_is_kept_for_the_same_labels_in_another_order(tmp_path, caplog):
    _, expected = write_checkpoint(tmp_path, "bert", IDS, SEGMENTS)
    encoder = zoo.BertEncoder.from_pretrained(tmp_path)
    model = zoo.Classifier(encoder, labels=["maybe", "no", "yes"], pairs=True)
    assert_allclose(model.probabilities([PAIR])[0], expected[[1, 0, 2]], atol=1e-5)
    zoo.Classifier(encoder, labels=["cat", "dog"])
    assert "left unused: classifier.bias, classifier.weight" in caplog.text
    assert "starting random: classifier/kernel, classifier/bias." in caplog.text


def test_the_next_sentence_head_is_loaded(tmp_path, caplog):
    expected, _ = write_checkpoint(tmp_path, "bert", IDS, SEGMENTS)
    model = zoo.Pretrainer(zoo.BertEncoder.from_pretrained(tmp_path))
    summary = model.encode({"ids": np.array([IDS]), "segments": np.array([SEGMENTS])}).summary
    assert_allclose(model.next_sentence(summary)[0], expected, atol=1e-4)
    assert "starting random: masked_lm/bias" in caplog.text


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


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-99])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: rewrite(f, model_type="t5"), "is a t5 model, and that family is not supported"),
        (lambda f: rewrite(f, auto_map={"AutoModel": "own.Model"}), "No code .* is run"),
        (lambda f: rewrite(f, num_hidden_layers=2), r"lacks the weight encoder\.layer\.1"),
        (lambda f: rewrite(f, intermediate_size=16), "has the shape"),
        (lambda f: cut_off(f / "model.safetensors"), "is cut off or damaged"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "Pickled weights"),
        (lambda f: (f / "vocab.txt").unlink(), "has no tokenizer.json"),
        (lambda f: (f / "config.json").unlink(), "has no config.json"),
    ],
)
def test_each_fault_of_a_folder_has_its_message(folder, spoil, message):
    spoil(folder)
    with pytest.raises(zoo.InputError, match=message):
        zoo.Encoder.from_pretrained(folder)


def test_a_missing_head_is_not_exported_at_random(folder):
    with pytest.raises(zoo.InputError, match="no trained head to fill-mask with"):
        load_as(str(folder), "fill-mask")


@pytest.fixture
def served(folder, tmp_path_factory, monkeypatch):
    """`folder` as the model `org/small` of a stand-in for Hugging Face."""
    sha = "0" * 40

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            files = {path.name: path.read_bytes() for path in folder.iterdir()}
            tree = [{"type": "file", "path": n, "size": len(b), "oid": n} for n, b in files.items()]
            known, name = "org/small" in self.path, self.path.rpartition("/")[2]
            listing = tree if "/tree/" in self.path else {"id": "org/small", "sha": sha}
            body = files.get(name) or json.dumps(listing).encode()
            self.send_response(200 if known else 404)
            if not known:
                self.send_header("X-Error-Code", "RepoNotFound")
            etag = name.encode().hex()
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


def test_each_fault_of_a_download_has_its_message(served, monkeypatch):
    def refused(name, message):
        with pytest.raises(zoo.InputError, match=message):
            hub.locate(name, hub.EVERYTHING)

    refused("org/smal", "offers no model of that name")
    refused("./no/such/folder", "no such folder")
    served.cutting = True
    refused("org/small", "was cut off")
    served.cutting = False
    cached = hub.locate("org/small", hub.EVERYTHING)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert hub.locate("org/small", hub.EVERYTHING) == cached
    assert zoo.Encoder.from_pretrained("org/small").options.width == WIDTH
    refused("org/other", "not in the cache, and Hugging Face cannot be reached")
