"""Training a GAN to generate images like those in a folder."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from training.auto.user_files import UserFiles
from training.data.parts import files_of
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Export
from training.recipe.top_level import Shared
from training.tasks.base import TaskTraining, Validation
from training.tasks.drafting import Evidence, Guess, TaskDrafting
from training.tasks.generate_images.corpus import ImageCorpus, load_images
from zoo_io.defaults import BATCH_IMAGES, GAN_LEARNING_RATE
from zoo_io.errors import InputError
from zoo_io.options import unknown

if TYPE_CHECKING:
    from zoo import ImageGenerator
    from zoo.text import Tokenizer


class ImagesDrafting(TaskDrafting):
    models = ("sagan: {architecture: sagan}", "plain: {architecture: sagan, attention: false}")
    budget = "{minutes: 10}"

    def guess_from_name(self, files: UserFiles) -> Guess | None:
        return Guess(Evidence.MEDIA, why="a folder") if files.first.is_dir() else None

    def lines_for(self, corpus: ImageCorpus) -> list[str]:
        return []


class GenerateImagesTraining(TaskTraining[ImageCorpus, "ImageGenerator"]):
    name = "generate-images"
    drafting = ImagesDrafting()
    data_keys = frozenset({"size"})
    training_defaults = {
        "optimizer": "gan-adam",
        "label_smoothing": 0.0,
        "batch_tokens": BATCH_IMAGES,
        "clip_norm": None,
        "patience": None,
    }
    one_file = "a folder of PNG or JPEG files"
    sides = ()
    reads_text = False

    def whole_architecture(self, name: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
        from zoo.tasks.generate_images import ImageGeneratorOptions

        if name not in ("sagan", None):
            raise unknown("architecture for images", name, ["sagan"])
        return {"architecture": "sagan", **ImageGeneratorOptions.parse(options).model_dump()}

    def load_corpus(self, shared: Shared) -> ImageCorpus:
        return load_images(shared.data, files_of(shared.data, self.scoring))

    def check_origin(self, earlier: ImageGenerator, corpus: ImageCorpus) -> None:
        if earlier.shape != corpus.train.shape[1:]:
            raise InputError(
                f"that model's images have the shape {earlier.shape}, and these do not."
            )

    def run_options(
        self, recipe: ModelRecipe, corpus: ImageCorpus, export: Export
    ) -> dict[str, Any]:
        return {"shape": corpus.train.shape[1:]}

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: ImageCorpus, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        return {key: value for key, value in recipe.options.items() if key != "architecture"}

    def paper_learning_rate(self, model: ImageGenerator, warmup_steps: int) -> float:
        return GAN_LEARNING_RATE

    def validation(
        self, model: ImageGenerator, corpus: ImageCorpus, metric: str, batch_tokens: int
    ) -> Callable[[], Validation]:
        """The loss is the discriminator's."""
        test = corpus.valid_set
        batches = model.plan_batches(test.real.pixels, batch_tokens)

        def validate() -> Validation:
            losses = model.evaluate(batches.epoch(0), verbose=0, return_dict=True)
            lines = test.judge.lines(model.generate(test.seeds))
            score = self.scoring.score(metric, lines, test.references)
            return Validation(losses["discriminator_loss"], score)

        return validate
