"""The checkpoints that hold both sides of a translator, such as T5's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.layers.embedder import TokenEmbedder
from zoo.pretrained import hub
from zoo.pretrained.brought import Brought, DecoderSide
from zoo.pretrained.checkpoint import family_of, open_files
from zoo.pretrained.conventions import writing_options
from zoo.pretrained.stacks import StackLoader, assign, check_memory, stack_options
from zoo.pretrained.tokenizer_files import read_json
from zoo.registry import DECODERS, ENCODERS
from zoo_io.errors import InputError, at_key

WRITERS = ("ForConditionalGeneration", "WithLMHeadModel", "MTModel", "BartModel", "T5Model")


class EncoderDecoderCheckpoint:
    """Opening it checks its files. `load` makes the encoder, which brings the decoder along."""

    side = "encoder"

    def __init__(
        self,
        name: str,
        origin: str | None,
        config: Mapping[str, Any],
        changes: Mapping[str, Any],
    ) -> None:
        self.name, self.origin, self.config = name, origin, config
        self.family = family = family_of(name, config)
        assert family.decoder is not None
        for model_class in config.get("architectures") or ():
            if not model_class.endswith(WRITERS):
                raise InputError(
                    f"{name} is a {model_class}, which is not supported. Of this family, choose a "
                    "model that writes text."
                )
        self.stacks = family.encoder, family.decoder
        self.classes = ENCODERS[family.encoder.architecture], DECODERS[family.decoder.architecture]
        with at_key(name):
            self.options = [
                layer.Options.parse({**stack_options(family, stack, config), **changes})
                for layer, stack in zip(self.classes, self.stacks, strict=True)
            ]
        self.layers: int = self.options[0].layers
        check_memory(name, config, *self.options)
        # Before it had a file of its own, Transformers kept these settings in config.json.
        folder = hub.locate(origin or name, hub.WITHOUT_WEIGHTS)
        generation = read_json(folder / "generation_config.json") or config
        with at_key(name):
            ids = config.get("pad_token_id", 0), config.get("eos_token_id", 1)
            self.writing = writing_options(generation, *ids)
        self.tokenizer_files, self.tensors = open_files(origin or name, family.prefix)

    def load(self) -> Any:
        family, tensors = self.family, self.tensors
        encoder, decoder = sides = [
            layer(**options.model_dump())
            for layer, options in zip(self.classes, self.options, strict=True)
        ]
        vectors = tf.zeros([1, 1, encoder.embedding_width])
        encoder(vectors)
        decoder(vectors, {"source": encoder.encode(vectors, tf.constant([[True]]))})
        loader = StackLoader(self.name, family, self.config, tensors)
        licence = hub.licence_of(self.origin or self.name)
        for layer, stack in zip(sides, self.stacks, strict=True):
            loader.load(layer, stack)
            layer.origin, layer.licence = self.origin, licence

        table = tensors.read(f"{family.embeddings}|{family.output_table}")
        embedder, head = self._tables(table, encoder.embedder_options)
        conventions = self.writing["conventions"] | {
            "output_bias": head.bias is not None,
            "tidies_spaces": bool(self.tokenizer_files.config.get("clean_up_tokenization_spaces")),
        }
        options = self.writing | {
            "conventions": conventions,
            "tie_embeddings": head is embedder,
            "max_length": encoder.max_positions or family.window,
            **({"split_sentences": True} if family.reads_sentences else {}),
        }
        tokenizer = target_tokenizer = self.tokenizer_files.build(len(table))
        if self.tokenizer_files.has_a_target_side:
            target_tokenizer = self.tokenizer_files.build(len(table), side="target")
        encoder.brought = Brought(
            self.name,
            tokenizer,
            embedder,
            {},
            unused=[name for name in tensors.unread() if not name.endswith(family.unneeded)],
            decoder_side=DecoderSide(decoder, target_tokenizer, head, options),
        )
        return encoder

    def _tables(
        self, table: np.ndarray, options: Mapping[str, Any]
    ) -> tuple[TokenEmbedder, TokenEmbedder]:
        """Return the embedder and the head. They are one layer if their tables are equal."""
        tensors, key = self.tensors, self.family.output_bias
        output_table = tensors.read(f"{self.family.output_table}|{self.family.embeddings}")
        bias = tensors.read(key).ravel() if key and tensors.find(key) else np.zeros(0)
        rows, width = table.shape
        embedder = head = TokenEmbedder(rows, width, **options, biased=bool(bias.any()))
        assign(self.name, head.table, output_table)
        if head.bias is not None:
            assign(self.name, head.bias, bias)
        if not np.array_equal(table, output_table):
            embedder = TokenEmbedder(rows, width, **options)
            assign(self.name, embedder.table, table)
        return embedder, head
