import subprocess
import sys

import pytest

# In a process of its own, since TensorFlow retunes the allocator only once.
SCRIPT = """
import ctypes, zoo, tensorflow as tf

class Info(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]

libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Info

def mapped_blocks():
    before = libc.mallinfo2().counts[3]
    held = [bytes(2**24) for _ in range(30)]
    return libc.mallinfo2().counts[3] - before

strategy = tf.distribute.MirroredStrategy(["CPU:0"])
iter(strategy.experimental_distribute_dataset(tf.data.Dataset.range(2).batch(1)))
print(mapped_blocks())
with strategy.scope():
    encoder = zoo.TransformerEncoder(layers=1, width=8)
    model = zoo.Classifier(encoder, zoo.text.learn_characters(["ab"]), "ab")
    model.compile("sgd")
model.fit(model.batches([("a", "a"), ("b", "b")]), verbose=0)
print(mapped_blocks())
"""


@pytest.mark.slow
def test_training_under_a_strategy_reuses_freed_memory(needs):
    needs(sys.platform == "linux", "needs glibc")
    left_alone, after = map(int, subprocess.check_output([sys.executable, "-c", SCRIPT]).split())
    assert left_alone > 20, "TensorFlow no longer retunes malloc, so ReuseMemory can go"
    assert after < 10
