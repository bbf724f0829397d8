"""A Transformer translator's weights, as CTranslate2 specifies a model."""

from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf
from ctranslate2 import specs

from zoo.architectures.transformer import TransformerStack
from zoo.layers.block import Residual
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.linear import Linear
from zoo.layers.multi_head import MultiHeadAttention
from zoo_io.defaults import WEIGHT_STEPS

if TYPE_CHECKING:
    from zoo.tasks.translate.translator import Translator

ACTIVATIONS = {
    "relu": specs.Activation.RELU,
    "gelu": specs.Activation.GELU,
    "gelu-tanh": specs.Activation.GELUTanh,
    "silu": specs.Activation.SWISH,
}


def specify(model: "Translator") -> Any:
    """Return a `TransformerSpec` that lacks only its vocabularies."""
    encoder = _stack(specs.TransformerEncoderSpec, model.encoder, model.max_length)
    decoder = _stack(specs.TransformerDecoderSpec, model.decoder, model.max_length)
    encoder.embeddings[0].weight, encoder.scale_embeddings = _table(model.source_embedder)
    decoder.embeddings.weight, decoder.scale_embeddings = _table(model.target_embedder)
    decoder.projection.weight = model.head.table.numpy()
    if model.head.bias is not None:
        decoder.projection.bias = model.head.bias.numpy()
    if getattr(model.decoder.options, "scaled_outputs", False):
        decoder.scale_outputs = np.float32(model.decoder.options.width**-0.5)
    spec = specs.TransformerSpec(encoder, decoder)
    spec.config.layer_norm_epsilon = model.encoder.options.epsilon
    return spec


def quantize(spec: Any) -> None:
    """Store each matrix as int8, with a scale for each row. CTranslate2 would use all 8 bits."""
    if hasattr(spec, "weight_scale"):
        largest = np.maximum(np.abs(spec.weight).max(axis=1), 1e-30)
        spec.weight_scale = np.float32(WEIGHT_STEPS / largest)
        spec.weight = np.rint(spec.weight * spec.weight_scale[:, None]).astype(np.int8)
    for value in vars(spec).values():
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, specs.LayerSpec):
                quantize(part)


def _table(embedder: TokenEmbedder) -> tuple[np.ndarray, bool]:
    """Return the table, and whether it is scaled. A source is all of the first segment."""
    table = embedder.table.numpy()
    if embedder.segments is not None:
        table = table + embedder.segments.numpy()[0] / np.float32(embedder.scale)
    return table, embedder.scale != 1


def _stack(kind: Any, stack: Any, length: int) -> Any:
    options, is_rotary = stack.options, stack.options.positions == "rotary"
    head_width = stack.blocks[0].self_attention.head_width
    rotary = {
        "rotary_dim": head_width,
        "rotary_interleave": False,
        "rotary_base": options.rotary_base,
    }
    spec = kind(
        options.layers,
        options.heads,
        pre_norm=options.norm == "pre",
        activation=ACTIVATIONS[options.activation],
        layernorm_embedding=hasattr(stack, "embedding_norm"),
        relative_attention_bias=stack.relative_bias is not None,
        ffn_glu=options.gated,
        rms_norm=options.normalization == "rms",
        head_dim=head_width,
        **(rotary if is_rotary else {}),
    )
    if stack.positions is not None:
        nothing = tf.zeros([length, options.width])
        spec.position_encodings.encodings = stack.positions(nothing, tf.range(length)).numpy()
    elif hasattr(spec, "position_encodings"):
        del spec.position_encodings
    if options.norm == "pre":
        _norm(spec.layer_norm, stack.final_norm)
    if hasattr(stack, "embedding_norm"):
        _norm(spec.layernorm_embedding, stack.embedding_norm)
    for layer, block in zip(spec.layer, stack.blocks, strict=True):
        own = block.self_attention
        _attention(layer.self_attention, own, block.around_self, [[own.query, own.key, own.value]])
        _relative_bias(layer.self_attention, stack)
        for name, cross in block.cross_attention.items():
            joined = [[cross.query], [cross.key, cross.value]]
            _attention(layer.attention, cross, block.around_cross[name], joined)
        _norm(layer.ffn.layer_norm, block.around_feed_forward.norm)
        _linear(layer.ffn.linear_0, block.expand)
        _linear(layer.ffn.linear_1, block.contract)
        if block.gate is not None:
            _linear(layer.ffn.linear_0_noact, block.gate)
    return spec


def _attention(
    spec: Any, attention: MultiHeadAttention, around: Residual, joined: list[list[Linear]]
) -> None:
    for part, layers in zip(spec.linear, [*joined, [attention.combine]], strict=True):
        _linear(part, *layers)
    spec.queries_scale = np.float32(attention.head_width**-0.5)
    _norm(spec.layer_norm, around.norm)


def _relative_bias(spec: Any, stack: TransformerStack) -> None:
    if stack.relative_bias is not None:
        spec.relative_attention_bias = stack.relative_bias.table.numpy()
        spec.relative_attention_max_distance = np.int32(stack.relative_bias.max_distance)


def _linear(spec: Any, *layers: Linear) -> None:
    spec.weight = np.concatenate([layer.kernel.numpy().T for layer in layers])
    if layers[0].use_bias:
        spec.bias = np.concatenate([np.asarray(layer.offset()) for layer in layers])


def _norm(spec: Any, norm: Any) -> None:
    spec.gamma, *bias = norm.get_weights()
    if hasattr(spec, "beta"):
        spec.beta = bias[0] if bias else np.zeros_like(spec.gamma)
