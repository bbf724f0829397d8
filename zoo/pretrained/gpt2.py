"""GPT-2's checkpoints, which hold a decoder."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.pretrained import hub
from zoo.pretrained.brought import Brought
from zoo.pretrained.checkpoint import open_files, refuse_unusual
from zoo.pretrained.family import ACTIVATIONS
from zoo.pretrained.stacks import assign, check_memory
from zoo.registry import DECODERS
from zoo_io.errors import at_key

OPTIONS = {
    "layers": "n_layer",
    "width": "n_embd",
    "heads": "n_head",
    "feed_forward": "n_inner",
    "activation": "activation_function",
    "dropout": "resid_pdrop",
    "attention_dropout": "attn_pdrop",
    "epsilon": "layer_norm_epsilon",
    "max_positions": "n_positions",
}
USUAL = {
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "tie_word_embeddings": True,
    "auto_map": None,
}
# A stored layer holds several of ours side by side, and its matrix is [inputs, outputs].
BLOCK_LAYERS = {
    "ln_1": ["around_self.norm"],
    "attn.c_attn": ["self_attention.query", "self_attention.key", "self_attention.value"],
    "attn.c_proj": ["self_attention.combine"],
    "ln_2": ["around_feed_forward.norm"],
    "mlp.c_fc": ["expand"],
    "mlp.c_proj": ["contract"],
}
NO_WEIGHTS = ("attn.bias", "attn.masked_bias", "lm_head.weight")  # masks, and a tied copy


class GPT2Checkpoint:
    """A checkpoint of GPT-2. Opening it fetches and checks its files; `load` makes the layers."""

    side = "decoder"

    def __init__(
        self,
        name: str,
        origin: str | None,
        config: Mapping[str, Any],
        changes: Mapping[str, Any],
    ) -> None:
        self.name, self.origin, self.end_id = name, origin, config.get("eos_token_id", 50256)
        refuse_unusual(name, config, USUAL)
        found = {our: config[key] for our, key in OPTIONS.items() if config.get(key) is not None}
        found["activation"] = ACTIVATIONS.get(act := found.get("activation", "gelu_new"), act)
        found.setdefault("feed_forward", 4 * found.get("width", 768))
        with at_key(name):
            usual = {"preset": "base", "scaled_embeddings": False}
            self.options = DECODERS["gpt"].Options.parse({**usual, **found, **changes})
        self.layers: int = self.options.layers
        check_memory(name, config, self.options)
        self.tokenizer_files, self.tensors = open_files(origin or name, "transformer.")

    def load(self) -> Any:
        """Return the decoder, which carries the checkpoint's tokenizer and embeddings."""
        decoder, tensors = DECODERS["gpt"](**self.options.model_dump()), self.tensors
        decoder(tf.zeros([1, 1, decoder.embedding_width]), {})
        table = tensors.read("wte.weight|lm_head.weight")
        embedder = decoder.make_embedder(len(table))
        assign(self.name, embedder.table, table)
        assign(self.name, decoder.positions.table, tensors.read("wpe.weight"))
        self._assign_layers([decoder.final_norm], "ln_f")
        for number, block in enumerate(decoder.blocks):
            for stored, ours in BLOCK_LAYERS.items():
                layers = [operator.attrgetter(attribute)(block) for attribute in ours]
                self._assign_layers(layers, f"h.{number}.{stored}")
        tokenizer = self.tokenizer_files.build(len(table), only_special_id=self.end_id)
        unused = [name for name in tensors.unread() if not name.endswith(NO_WEIGHTS)]
        decoder.brought = Brought(self.name, tokenizer, embedder, {}, unused=unused)
        decoder.origin, decoder.licence = self.origin, hub.licence_of(self.origin or self.name)
        return decoder

    def _assign_layers(self, layers: list[Any], stored: str) -> None:
        for place, part in enumerate(("weight", "bias")):
            arrays = np.array_split(self.tensors.read(f"{stored}.{part}"), len(layers), axis=-1)
            for layer, array in zip(layers, arrays, strict=True):
                assign(self.name, layer.weights[place], array)
