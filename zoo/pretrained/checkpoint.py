"""A Hugging Face checkpoint, read into the zoo's layers."""

import dataclasses
import math
import operator
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo.pretrained import hub
from zoo.pretrained.brought import SEQUENCE_HEADS, Brought
from zoo.pretrained.families import ACTIVATIONS, FAMILIES, CheckpointFamily
from zoo.pretrained.sentence_modules import (
    SentenceModules,
    UnsupportedModuleError,
    read_sentence_modules,
)
from zoo.pretrained.tensors import Tensors, quantized
from zoo.pretrained.tokenizer_files import TokenizerFiles
from zoo.registry import ENCODERS
from zoo_io.errors import InputError, at_key

# Both heads are stored as `classifier`; config.json's `architectures` says which it is.
LABELLING = {"classifier": "ForSequenceClassification", "tagger": "ForTokenClassification"}
SEQUENCE_HEAD_OPTIONS = {"pooling": "summary", "pair_reading": "together"}
# Sentence Transformers writes one of these into the config of a model that reads pairs.
CROSS_ENCODER_KEYS = ("sbert_ce_default_activation_function", "sentence_transformers")
QUANTIZATION_KEYS = ("quantization_config", "compression_config", "quantization")


class Checkpoint:
    """An encoder's checkpoint. Opening it checks its files; `load` makes the layers."""

    side = "encoder"

    def __init__(
        self,
        name: str,
        origin: str | None,
        config: Mapping[str, Any],
        changes: Mapping[str, Any],
    ) -> None:
        self.name, self.origin, self.config = name, origin, config
        self.family = family = _family(name, self.config)
        self.skipped = self.config.get("pad_token_id", 1) + 1 if family.skips_positions else 0
        found = {our: self.config[key] for our, key in family.options.items() if key in self.config}
        found["activation"] = ACTIVATIONS.get(act := found.get("activation", "gelu"), act)
        found["max_positions"] = found.get("max_positions", 512) - self.skipped
        self.layer = ENCODERS[family.architecture]
        with at_key(name):
            self.options = self.layer.Options.parse({**family.defaults, **found, **changes})
        self.layers: int = self.options.layers
        self.tokenizer_files, self.tensors = open_files(origin or name, family.prefix)
        self.sentence: SentenceModules | None = None
        self._refused: dict[str, str] = {}
        try:
            self.sentence = read_sentence_modules(origin or name)
        except UnsupportedModuleError as error:
            self._refused["sentence"] = str(error)

    def load(self) -> Any:
        """Return the encoder, which carries the checkpoint's tokenizer, embeddings and heads."""
        family, tensors = self.family, self.tensors
        encoder = self.layer(**self.options.model_dump())
        encoder(tf.zeros([1, 1, encoder.embedding_width]))
        table = tensors.read(f"embeddings.word_embeddings.weight|{family.tied}")
        embedder = encoder.make_embedder(len(table))
        assign(self.name, embedder.table, table)
        if embedder.segments is not None:
            assign(
                self.name,
                embedder.segments,
                tensors.read("embeddings.token_type_embeddings.weight"),
            )
        positions = tensors.read("embeddings.position_embeddings.weight")
        assign(self.name, encoder.positions.table, positions[self.skipped :])
        self._assign_layer(encoder.embedding_norm, "embeddings.LayerNorm")
        for number, block in enumerate(encoder.blocks):
            for ours, stored in family.block_layers.items():
                layer = operator.attrgetter(ours)(block)
                self._assign_layer(layer, f"{family.block}.{number}.{stored}")

        heads = {kind: head for kind in family.heads if (head := self._head(kind))}
        if "pooler" in heads:
            encoder.pooler.set_weights(list(heads["pooler"].values()))
        tokenizer = self.tokenizer_files.build(len(table))
        refused = {}
        if "classifier" in heads:
            head = heads.pop("classifier")
            heads[kind := self._sequence_head_kind(head)] = head
            if kind == "regressor" and _count_outputs(head) > 1:
                refused[kind] = "a regression head with several outputs"
        if "tagger" in heads and self._sequence_head_kind(heads["tagger"]) != "classifier":
            refused["tagger"] = "a head that scores each token, with no choice of one tag"
        usable = {kind: head for kind, head in heads.items() if kind not in refused}
        unused = {*tensors.unread(), *(name for kind in refused for name in heads[kind])}
        encoder.origin, encoder.licence = self.origin, hub.licence_of(self.origin or self.name)
        encoder.brought = Brought(
            self.name,
            tokenizer,
            embedder,
            usable,
            self._labels(usable),
            sorted(unused),
            refused | self._refused,
            self.tokenizer_files.second_segment,
            head_options=dict.fromkeys(SEQUENCE_HEADS, SEQUENCE_HEAD_OPTIONS),
            is_cross_encoder=any(key in self.config for key in CROSS_ENCODER_KEYS),
        )
        if self.sentence is not None:
            encoder.brought = dataclasses.replace(
                encoder.brought,
                heads=usable | {"sentence": self.sentence.weights},
                sentence=self.sentence.options,
                prompts=self.sentence.prompts,
                window=min(self.sentence.max_length or math.inf, encoder.max_positions),
            )
        return encoder

    def _head(self, kind: str) -> dict[str, np.ndarray]:
        tensors, classes = self.tensors, self.config.get("architectures")
        keys = [tensors.find(key) or "" for key in self.family.heads[kind]]
        if not all(keys) or (kind in LABELLING and classes and LABELLING[kind] not in classes[0]):
            return {}
        if kind == "masked_lm" and tensors.find(self.family.tied):
            if not self.config.get("tie_word_embeddings", True):
                return {}  # The zoo's head has no table of its own.
            tensors.read(self.family.tied)
        return {tensors.name(key): tensors.read(key).T for key in keys}

    def _sequence_head_kind(self, head: Mapping[str, np.ndarray]) -> str:
        """Return which of `SEQUENCE_HEADS` this is, by the rules of Transformers."""
        problem = self.config.get("problem_type")
        if problem == "multi_label_classification":
            return "multi_label"
        if problem == "regression" or _count_outputs(head) == 1:
            return "regressor"
        return "multi_label" if self.config.get("function_to_apply") == "sigmoid" else "classifier"

    def _labels(self, heads: Mapping[str, Mapping[str, np.ndarray]]) -> list[str]:
        head = heads.get("classifier") or heads.get("multi_label") or heads.get("tagger")
        count = _count_outputs(head) if head else 0
        names = self.config.get("id2label") or {}
        return [str(names.get(str(number), f"LABEL_{number}")) for number in range(count)]

    def _assign_layer(self, layer: keras.Layer, stored: str) -> None:
        """Load a layer's weight and bias. PyTorch keeps a matrix as [outputs, inputs]."""
        for weight, part in zip(layer.weights, ("weight", "bias"), strict=True):
            assign(self.name, weight, self.tensors.read(f"{stored}.{part}").T)


def _count_outputs(head: Mapping[str, np.ndarray]) -> int:
    return len(list(head.values())[-1])


def open_files(source: str, prefix: str) -> tuple[TokenizerFiles, Tensors]:
    """Open the tokenizer and then the weights, which are not fetched if it is refused."""
    tokenizer_files = TokenizerFiles(hub.locate(source, hub.WITHOUT_WEIGHTS))
    return tokenizer_files, Tensors(hub.locate(source, hub.EVERYTHING), prefix)


def assign(name: str, weight: keras.Variable, array: np.ndarray) -> None:
    if tuple(weight.shape) != array.shape:
        raise InputError(
            f"{name}: a stored weight has the shape {array.shape}, but config.json and "
            f"the options given call for {tuple(weight.shape)}. Leave the sizes as they were."
        )
    weight.assign(array)


def refuse_unusual(name: str, config: Mapping[str, Any], usual: Mapping[str, Any]) -> None:
    for key in QUANTIZATION_KEYS:
        if config.get(key):
            raise quantized(name, f"config.json sets `{key}`")
    for key, value in usual.items():
        if config.get(key, value) != value:
            raise InputError(
                f"{name} sets `{key}`, and so is not a plain {config.get('model_type', 'bert')} "
                "model, which is all that is supported. No code that comes with a model is run."
            )


def _family(name: str, config: Mapping[str, Any]) -> CheckpointFamily:
    if not config:
        raise InputError(
            f"{name} has no config.json. Give a folder that Transformers' `save_pretrained` wrote, "
            "or a comparison's runs/NAME/seed-N/model.keras."
        )
    kind = config.get("model_type", "bert")  # The first BERT checkpoints did not say.
    if kind not in FAMILIES:
        raise InputError(
            f"{name} is a {kind} model, and that family is not supported. "
            f"Choose one of: {', '.join(FAMILIES)}, gpt2."
        )
    usual = {"position_embedding_type": "absolute", "is_decoder": False, "auto_map": None}
    refuse_unusual(name, config, usual)
    return FAMILIES[kind]
