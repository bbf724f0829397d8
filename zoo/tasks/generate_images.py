"""Seeds to images, learnt against a discriminator."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np
import pydantic
import tensorflow as tf

from zoo.architectures.sagan import Critic, Painter, SaganOptions
from zoo.data.epochs import Numbered
from zoo.data.fields import Field
from zoo.engine.objective import Loss, Objective
from zoo.engine.task import Task
from zoo.export.savedmodel import Signature, traced
from zoo.layers.spectral import SpectralLayer
from zoo.optimizers import named as optimizers
from zoo.optimizers.schedule import Schedule
from zoo.private_apis import nested_layers
from zoo.tasks.decoding.signatures import Outputs, attention_outputs
from zoo.tasks.registry import register_task
from zoo_io.defaults import BATCH_IMAGES, GAN_LEARNING_RATE
from zoo_io.errors import InputError
from zoo_io.exports.by_length import call_in_batches
from zoo_io.images import LARGEST_SIDE

Batch = dict[str, tf.Tensor]


class ImageGeneratorOptions(SaganOptions):
    discriminator_rate: pydantic.PositiveFloat = 2.0  # times the generator's


@register_task
class ImageGenerator(Task):
    """SAGAN, for images of `shape`: (size, size, channels). A step minimises, in turn:

    discriminator_loss = relu(1 - D(image)) + relu(1 + D(G(noise)))      loss = -D(G(noise))
    """

    TASK = "generate-images"
    PREDICTION = "image"
    LABEL_SMOOTHING = 0.0
    COMPILES = False
    BATCH_TOKENS = BATCH_IMAGES

    options: ImageGeneratorOptions
    discriminator_optimizer: keras.Optimizer | None

    def __init__(self, shape: Sequence[int], *, name: str | None = None, **options: Any) -> None:
        super().__init__(name=name)
        self.shape, self.options = tuple(map(int, shape)), ImageGeneratorOptions.parse(options)
        sizes = range(8, LARGEST_SIDE + 1, 4)
        if self.shape not in [(size, size, channels) for size in sizes for channels in (1, 3)]:
            raise InputError(
                f"images of the shape {self.shape} cannot be generated. Give square ones with 1 or "
                f"3 channels, whose side is a multiple of 4 from 8 to {LARGEST_SIDE}."
            )
        self.generator = Painter(*self.shape[1:], self.options)
        self.discriminator = Critic(self.shape[0], self.options)
        # One pass makes every weight, in the strategy's scope if there is one.
        self.discriminator(self(tf.zeros([1, self.options.noise])))

    @property
    def fields(self) -> tuple[Field, ...]:
        return (Field("image", "image", is_answer=True),)

    def call_on_batch(self, noise: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.generator(noise)[0]

    # Training.

    def plan_batches(self, images: Any, tokens: int) -> Numbered:
        """Return batches of uint8 images [count, *shape]. A token is an image.

        The noise comes with the batch, so it depends neither on replicas nor on a restart.
        """
        images = np.asarray(images)
        if images.dtype != np.uint8 or images.shape[1:] != self.shape or not len(images):
            raise InputError(
                f"expected uint8 images of the shape {self.shape}, not {images.dtype} "
                f"{images.shape}. Use zoo.data.read_images(folder, size).pixels."
            )
        pixels = tf.constant(images)

        def take(rows: tf.Tensor, seed: tf.Tensor) -> Batch:
            noise = tf.random.stateless_normal([tf.size(rows), 2, self.options.noise], seed)
            return {
                "image": tf.cast(tf.gather(pixels, rows), tf.float32) / 127.5 - 1,
                "noise": noise,
            }

        return Numbered(len(images), tokens, take)

    def discriminator_loss(self, batch: Batch, training: bool) -> Loss:
        both = tf.concat([batch["image"], tf.stop_gradient(self(batch["noise"][:, 0]))], 0)
        real, fake = tf.split(self.discriminator(both)[0], 2)
        return Loss.of(tf.nn.relu(1 - real) + tf.nn.relu(1 + fake))

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        return Loss.of(-self.discriminator(self(batch["noise"][:, 1]))[0])

    def objectives(self) -> list[Objective]:
        faster = self.options.discriminator_rate
        if self.discriminator_optimizer is None:
            with self.distribute_strategy.scope():
                self.discriminator_optimizer = self.optimizer.from_config(
                    self.optimizer.get_config()
                )
            if isinstance(rate := self.optimizer.learning_rate, keras.Variable):
                self.discriminator_optimizer.learning_rate = faster * float(rate.numpy())
        critic = self.discriminator.trainable_weights, self.discriminator_optimizer, faster
        return [
            Objective("discriminator_loss", self.discriminator_loss, *critic),
            Objective("loss", self.batch_loss, self.generator.trainable_weights, self.optimizer),
        ]

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Use the paper's Adam by default. The discriminator gets a copy of the optimizer."""
        self.discriminator_optimizer = None
        super().compile(*args, **kwargs)

    def default_optimizer(self) -> tuple[keras.Optimizer, Schedule]:
        return optimizers.gan_adam(), Schedule(learning_rate=GAN_LEARNING_RATE)

    def before_step(self) -> None:
        for layer in nested_layers(self):
            if isinstance(layer, SpectralLayer):
                layer.refine()

    # Signatures.

    def _noise(self, seed: tf.Tensor) -> tf.Tensor:
        def draw(one: tf.Tensor) -> tf.Tensor:
            return tf.random.stateless_normal([self.options.noise], [one, 0])

        return tf.map_fn(draw, seed, fn_output_signature=tf.TensorSpec([self.options.noise]))

    def _image(self, seed: tf.Tensor) -> Outputs:
        return {
            "image": tf.saturate_cast(tf.round(127.5 * (self(self._noise(seed)) + 1)), tf.uint8)
        }

    def _attention(self, seed: tf.Tensor) -> Outputs:
        """The generator is the decoder, and the discriminator the encoder of its image."""

        def places(side: int) -> tf.Tensor:
            names = [f"{row},{column}" for row in range(side) for column in range(side)]
            return tf.tile([names], [tf.size(seed), 1])

        image, painted = self.generator(self._noise(seed))
        side = self.generator.attended
        names = places(side), places(math.ceil(side / 2))
        return {
            **attention_outputs("decoder", [painted[0][:, None]], *names),
            **attention_outputs("encoder", [self.discriminator(image)[1][0][:, None]], *names),
        }

    @functools.cached_property
    def serving(self) -> dict[str, Any]:
        seeds = tf.TensorSpec([None], tf.int32)
        more = {"attention": traced(self._attention, seed=seeds)} if self.options.attention else {}
        return {"serving_default": traced(self._image, seed=seeds), **more}

    def signatures(self, xla: bool = False) -> dict[str, Signature]:
        return {
            name: Signature(function, {"seed": [1, 2]}) for name, function in self.serving.items()
        }

    def generate(self, seeds: Iterable[int]) -> np.ndarray:
        """Return uint8 images [seeds, *shape]. An image depends on its seed alone."""
        inputs = {"seed": np.array(list(seeds), np.int32)}
        return call_in_batches(self.serving["serving_default"], inputs)["image"]

    def inputs_of(self, x: Any) -> list[int]:
        if np.ndim(x) != 1 or np.asarray(x).dtype.kind not in "iu":
            raise InputError("give a whole number for each image, as in model.predict(range(16)).")
        return list(np.asarray(x))

    def predictions(self, inputs: list[Any]) -> np.ndarray:
        return self.generate(inputs)

    # Saving.

    def description(self) -> dict[str, Any]:
        return {
            "task": self.TASK,
            "architecture": {"architecture": "sagan", **self.options.model_dump()},
            "labels": None,
            "limits": {"shape": list(self.shape)},
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"shape": list(self.shape)}
