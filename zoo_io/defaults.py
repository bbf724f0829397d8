"""The defaults that the Keras library and the recipes share."""

from typing import Literal

Precision = Literal["float32", "bfloat16", "int8"]  # of an export's matrices
PretrainingObjective = Literal["bert", "roberta", "tlm"]

BATCH_TOKENS = 1500
FINE_TUNING_TOKENS = 512  # in a batch, for a pretrained encoder
BATCH_IMAGES = 32
MAX_LENGTH = 256  # tokens
LONGEST_TEXT = 4096  # the tokens of a text or pair that a model reads in windows

MUON_LEARNING_RATE = 0.005
MUON_WEIGHT_DECAY = 0.1
GAN_LEARNING_RATE = 0.002
WARMUP_STEPS = 150

KERAS_HUB_PREFIX = "keras_hub:"  # marks a source as KerasHub's to load, also where the zoo could

# Ids 0 to 3 of every learnt vocabulary. No text is ever read as one of these.
SPECIAL_PIECES = ("<pad>", "<unk>", "<s>", "</s>")
RESERVED = len(SPECIAL_PIECES) + 256  # SentencePiece vocabularies also hold every byte.
ANSWER_WINDOW = 384  # the tokens of a question and its context that are read at once
ANSWER_OVERLAP = 3  # Such a window shares a third of its length with the next: 128 tokens of 384.
WINDOW_OVERLAP = (
    1 / 16
)  # of a long text's window, so that a phrase at its edge is whole in the next
# The largest weight in an int8 product. Without VNNI, the sum of two products of bytes overflows.
WEIGHT_STEPS = 63
