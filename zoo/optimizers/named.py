"""The optimizers that have settings of their own here."""

import keras

from zoo.optimizers.fused_adam import FusedAdam
from zoo.optimizers.muon import Muon
from zoo_io.defaults import MUON_WEIGHT_DECAY


def muon(weight_decay: float = MUON_WEIGHT_DECAY, clip_norm: float | None = 1.0) -> keras.Optimizer:
    """Muon on the matrices, and Adam on embeddings and vectors (Jordan et al. 2024)."""
    return Muon(weight_decay=weight_decay, global_clipnorm=clip_norm)


def adam(weight_decay: float, clip_norm: float | None) -> keras.Optimizer:
    """Adam with the settings of Vaswani et al. (2017)."""
    return keras.optimizers.Adam(
        beta_2=0.98, epsilon=1e-9, weight_decay=weight_decay or None, global_clipnorm=clip_norm
    )


def adamw(weight_decay: float = 0.0, clip_norm: float | None = 1.0) -> keras.Optimizer:
    """Adam with the settings that RoBERTa is fine-tuned with (Liu et al. 2019)."""
    return FusedAdam(
        beta_2=0.98, epsilon=1e-6, weight_decay=weight_decay or None, global_clipnorm=clip_norm
    )


def gan_adam(weight_decay: float = 0.0, clip_norm: float | None = None) -> keras.Optimizer:
    """Adam with the settings of Zhang et al. (2019)."""
    return FusedAdam(
        beta_1=0.0, beta_2=0.9, weight_decay=weight_decay or None, global_clipnorm=clip_norm
    )


def sgd(weight_decay: float, clip_norm: float | None) -> keras.Optimizer:
    """Plain gradient descent."""
    return keras.optimizers.SGD(weight_decay=weight_decay or None, global_clipnorm=clip_norm)


OPTIMIZERS = {"muon": muon, "adam": adam, "adamw": adamw, "gan-adam": gan_adam, "sgd": sgd}
