"""How often hierarchical attention gives most weight to the sentence that decides the label.

python benchmarks/deciding_sentence.py SAVEDMODEL

SAVEDMODEL is that of `zoo compare hierarchical`. It reads the recipe's test documents.
"""

import argparse
from pathlib import Path

import zoo  # noqa: F401  # isort: skip (it must come before TensorFlow)
import numpy as np

from savedmodels.runtime.exported import Exported
from training.data.generated.reviews import DECIDES, generate_reviews

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("savedmodel", type=Path)
    model = Exported(parser.parse_args().savedmodel)
    documents = [text for text, _ in generate_reviews()["test"]]
    deciding = [text[: text.index(DECIDES)].count(".") for text in documents]
    top = [maps["encoder"].sentence_weights.argmax() for maps in model.attention(documents)]
    print(f"The deciding sentence has the top weight in {np.equal(top, deciding).mean():.1%}.")
