"""Training constituency parsers, which write a tree for each sentence."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from training.data.corpus import AnnotatedCorpus
from training.data.parts import Parts
from training.recipe.model_recipe import ModelRecipe
from training.tasks.drafting import TaskDrafting
from training.tasks.writing import BYTES_PER_TOKEN, WRITER_MODELS, WritingTraining
from zoo_io.files import write_lines
from zoo_io.tables.cells import Example

if TYPE_CHECKING:
    from zoo.text import Tokenizer


class ParseDrafting(TaskDrafting):
    suffixes = (".mrg", ".tree", ".trees", ".ptb")
    models = WRITER_MODELS


class ParseTraining(WritingTraining[AnnotatedCorpus]):
    name = "parse"
    drafting = ParseDrafting()
    one_file = "one file of trees"

    def make_corpus(self, parts: Parts) -> AnnotatedCorpus:
        return AnnotatedCorpus(**self.corpus_fields(parts))

    def write_examples(
        self, stem: Path, examples: Iterable[Example], corpus: AnnotatedCorpus
    ) -> None:
        write_lines(stem.with_suffix(".tree"), (tree for _, tree in examples))

    def longest_field(self, example: Example, corpus: AnnotatedCorpus) -> int:
        """A tree has at most two tokens for each opening bracket."""
        words, tree = example
        return max(len(words.encode()), 2 * BYTES_PER_TOKEN * tree.count("("))

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: AnnotatedCorpus, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        from zoo.text import learn_brackets

        brackets = {"target_tokenizer": learn_brackets(corpus.train)}
        return super().new_model_arguments(recipe, corpus, tokenizer) | brackets
