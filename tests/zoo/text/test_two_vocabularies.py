"""A SavedModel keeps its tokenizers apart."""

import tensorflow as tf

import zoo
from zoo.export.savedmodel import TEXTS, traced


def test_two_sentencepiece_models_give_their_own_ids_after_loading(tmp_path):
    module, text = tf.Module(), tf.constant(["the dog, der Hund"])
    module.held = both = [zoo.text.learn_bpe([words] * 9, 300) for words in ("the dog", "der Hund")]
    module.encode = traced(lambda text: [one.encode(text).values for one in both], text=TEXTS)
    tf.saved_model.save(module, tmp_path)
    wanted = [ids.numpy().tolist() for ids in module.encode(text)]
    assert wanted[0] != wanted[1]
    assert [ids.numpy().tolist() for ids in tf.saved_model.load(tmp_path).encode(text)] == wanted
