"""Marian (Junczys-Dowmunt et al. 2018), as in the OPUS-MT models: the paper's Transformer."""

import numpy as np

from zoo.pretrained.families import bart
from zoo.pretrained.family import Stack, TokenizerClass


def _stack(side: str) -> Stack:
    return bart.stack(side)._replace(
        architecture="transformer",
        defaults={"norm": "post", "positions": "learned", "activation": "gelu"},
        layers={},
        derived=None,
    )


def _sinusoids(positions: int, width: int) -> np.ndarray:
    """All sines come before all cosines, where the paper alternates them."""
    angles = np.arange(positions)[:, None] / 10000 ** (np.arange(width) // 2 * 2 / width)
    return np.hstack([np.sin(angles[:, 0::2]), np.cos(angles[:, 1::2])]).astype(np.float32)


FAMILY = bart.FAMILY._replace(
    model_types={"marian": TokenizerClass("MarianTokenizer", "Marian", separators=0, opens=False)},
    encoder=_stack("encoder"),
    decoder=_stack("decoder"),
    usual={**bart.FAMILY.usual, "scale_embedding": True, "share_encoder_decoder_embeddings": True},
    unneeded=("embed_tokens.weight", "embed_positions.weight"),
    first_position=lambda _: 0,
    make_positions=_sinusoids,
    reads_sentences=True,
)
