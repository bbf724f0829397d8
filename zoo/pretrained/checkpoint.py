"""A Hugging Face checkpoint, read into the zoo's layers."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.pretrained import hub
from zoo.pretrained.brought import SEQUENCE_HEADS, Brought
from zoo.pretrained.families import FAMILIES
from zoo.pretrained.family import ZEROS, CheckpointFamily
from zoo.pretrained.sentence_modules import (
    SentenceModules,
    UnsupportedModuleError,
    read_sentence_modules,
)
from zoo.pretrained.stacks import StackLoader, assign, check_memory, stack_options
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
        self.family = family = family_of(name, config)
        self.layer = ENCODERS[family.encoder.architecture]
        with at_key(name):
            found = stack_options(family, family.encoder, config)
            self.options = self.layer.Options.parse({**found, **changes})
        self.layers: int = self.options.layers
        check_memory(name, config, self.options)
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
        table = tensors.read(f"{family.embeddings}|{family.output_table}")
        embedder = encoder.make_embedder(len(table))
        assign(self.name, embedder.table, table)
        if embedder.segments is not None and family.segments:
            assign(self.name, embedder.segments, tensors.read(family.segments))
        StackLoader(self.name, family, self.config, tensors).load(encoder, family.encoder)

        heads = {kind: head for kind in family.heads if (head := self._head(kind))}
        if "pooler" in heads:
            encoder.pooler.set_weights(list(heads["pooler"].values()))
        tokenizer = self.tokenizer_files.build(len(table))
        refused = {kind: why for kind, why in family.refused_heads.items() if kind in heads}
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
            family.window,
            head_options=dict.fromkeys(SEQUENCE_HEADS, SEQUENCE_HEAD_OPTIONS),
            is_cross_encoder=any(key in self.config for key in CROSS_ENCODER_KEYS),
        )
        if self.sentence is not None:
            limits = self.sentence.max_length, encoder.max_positions
            encoder.brought = dataclasses.replace(
                encoder.brought,
                heads=usable | {"sentence": self.sentence.weights},
                sentence=self.sentence.options,
                prompts=self.sentence.prompts,
                window=min(filter(None, limits), default=family.window),
            )
        return encoder

    def _head(self, kind: str) -> dict[str, np.ndarray]:
        tensors, classes = self.tensors, self.config.get("architectures")
        wanted = self.family.heads[kind]
        keys = [key if key.startswith(ZEROS) else tensors.find(key) or "" for key in wanted]
        if not all(keys) or (kind in LABELLING and classes and LABELLING[kind] not in classes[0]):
            return {}
        if kind == "masked_lm" and tensors.find(self.family.output_table):
            if not self.config.get("tie_word_embeddings", True):
                return {}  # The zoo's head has no table of its own.
            tensors.read(self.family.output_table)
        zeros = np.zeros(self.options.width, np.float32)
        return dict(
            (key, zeros) if key.startswith(ZEROS) else (tensors.name(key), tensors.read(key).T)
            for key in keys
        )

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


def _count_outputs(head: Mapping[str, np.ndarray]) -> int:
    return len(list(head.values())[-1])


def open_files(source: str, prefix: str) -> tuple[TokenizerFiles, Tensors]:
    """Open the tokenizer and then the weights, which are not fetched if it is refused."""
    tokenizer_files = TokenizerFiles(hub.locate(source, hub.WITHOUT_WEIGHTS))
    return tokenizer_files, Tensors(hub.locate(source, hub.EVERYTHING), prefix)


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


def family_of(name: str, config: Mapping[str, Any]) -> CheckpointFamily:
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
    refuse_unusual(name, config, {**usual, **FAMILIES[kind].usual})
    return FAMILIES[kind]
