"""A CTranslate2 export writes what its Keras model writes."""

import pytest
from numpy.testing import assert_allclose

import zoo
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported

SIZES = dict(layers=2, width=16, heads=2, feed_forward=32)
FAMILIES = [("t5", "translator"), ("t5", "gated"), ("bart", "translator"), ("marian", "translator")]
TEXTS = ["one two three", " ", "five four <b>three</b> one", "two two five one"]


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_trained_translator_keeps_its_translations(precision, trained, run_card, tmp_path):
    trained.export(tmp_path, "ctranslate2", precision=precision)
    export = Exported(tmp_path)
    assert export.texts("text", TEXTS[:2]) == ["eins zwei drei", ""]
    assert isinstance(run_card(tmp_path, "text"), str)
    assert [row["cut"] for row in export.call("tokenize", ["one", "one " * 50])] == [False, True]
    with pytest.raises(zoo.InputError, match=r"cannot sample\. CTranslate2 does not offer that"):
        Decoding.of(None, {"seed": 1}).check(export)
    if precision == "int8":
        assert (tmp_path / "model.bin").stat().st_size < 2 * trained.count_params()
    else:
        expected = trained.signatures()["serving_default"].function(TEXTS)
        found = export.call("serving_default", TEXTS)
        assert [row["text"] for row in found] == expected["text"].numpy().tolist()
        # CTranslate2 shares the probability of the tokens that are never written among the others.
        assert_allclose([row["score"] for row in found], expected["score"], atol=0.01)
        (listed,) = Decoding(n_best=3).answers(export, TEXTS[:1])
        assert listed.startswith('[{"text": "eins zwei drei"') and listed.count("score") == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        dict(norm="post", positions="learned", activation="gelu"),
        dict(positions="rotary", normalization="rms", gated=True, activation="silu"),
        dict(positions="relative", biases=False, head_width=4, activation="gelu-tanh"),
    ],
)
def test_each_part_of_the_block_passes_the_check(options, pairs, shaken, tmp_path):
    """The export is refused unless its log-probabilities are the Keras model's."""
    sides = zoo.TransformerEncoder(**SIZES, **options), zoo.TransformerDecoder(**SIZES, **options)
    tokenizers = zoo.text.learn_bpe(pairs, 300), zoo.text.learn_words(pairs)
    shaken(zoo.Translator(*sides, *tokenizers, max_length=8)).export(tmp_path, "ctranslate2")
    (written,) = Exported(tmp_path).texts("text", TEXTS[:1])
    assert set(written.split()) <= set(tokenizers[1].vocabulary)


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_a_pretrained_writer_keeps_its_greedy_outputs(family, tiny_checkpoint, run_card, tmp_path):
    model = zoo.Translator.from_pretrained(tiny_checkpoint(*family)[0], beam=1)
    model.export(tmp_path, "ctranslate2")
    texts = ["A dog runs. Two cats sleep.", "the <b>red</b> car"]
    assert Exported(tmp_path).texts("text", texts) == model.translate(texts)
    assert isinstance(run_card(tmp_path, "text"), str)


def test_a_recurrent_decoder_is_refused(pairs, tmp_path):
    sides = zoo.TransformerEncoder(**SIZES), zoo.RNNDecoder(width=8, embedding_width=8)
    with pytest.raises(zoo.InputError, match="its decoder is a RNNDecoder"):
        zoo.Translator(*sides, zoo.text.learn_words(pairs)).export(tmp_path, "ctranslate2")
