"""File readers, options and errors. This package lies below all others, and needs no TensorFlow."""

import os

# TensorFlow leaves oneDNN off on processors without AVX-512, where its matrix products are still
# the faster ones. It reads this once, on import, and every other package imports this one first.
ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
USERS_ONEDNN = os.environ.get(ONEDNN)
os.environ.setdefault(ONEDNN, "1")
