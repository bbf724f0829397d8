"""Training taggers, which give each word of a sentence a tag."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from savedmodels.tasks.tag.scoring import all_tags
from training.auto.user_files import UserFiles
from training.data.corpus import AnnotatedCorpus
from training.data.parts import Parts
from training.recipe.model_recipe import ModelRecipe
from training.tasks.answering import Answering
from training.tasks.base import TaskTraining, Validation, evenly_spaced
from training.tasks.drafting import Evidence, Guess, TaskDrafting, steps_for_epochs
from training.tasks.labels import check_no_new_label, learn_labels, mean_cross_entropy
from zoo_io.annotations.spans import SPAN_FILES, seems_to_hold_spans
from zoo_io.files import write_lines
from zoo_io.tables.cells import Example

if TYPE_CHECKING:
    from zoo import Tagger
    from zoo.text import Tokenizer


class TagAnswering(Answering):
    """The outputs are lines of tags. A student learns each word's probabilities."""

    whole_words = True

    def outputs(self, model: Tagger, inputs: Sequence[Example]) -> np.ndarray:
        return np.array([" ".join(tags) for tags in model.tag([row[0] for row in inputs])], object)

    def teacher_outputs(self, teacher: Tagger, inputs: Sequence[Example]) -> list[Any]:
        places = [teacher.labels.index(label) for label in self.labels]
        found = teacher.probabilities([row[0] for row in inputs])
        return [np.log(np.maximum(words[:, places], 1e-30)) for words in found]

    def taught(self, output: Any, answer: Any | None) -> Any:
        from zoo import SoftAnswer

        return SoftAnswer(output, answer)


class TagDrafting(TaskDrafting):
    is_automatic = tries_pretrained = True
    student = {"architecture": "rnn", "cell": "gru"}
    suffixes = (".conllu", ".conll", ".iob", ".iob2", ".bio")

    def guess_from_name(self, files: UserFiles) -> Guess | None:
        if files.suffix in SPAN_FILES and seems_to_hold_spans(files.first, files.encoding):
            return Guess(Evidence.NAMED_TARGET, why="texts with spans of characters")
        return super().guess_from_name(files)

    def enough_steps(self, corpus: AnnotatedCorpus) -> int | None:
        return steps_for_epochs(corpus, 12)


class TagTraining(TaskTraining[AnnotatedCorpus, "Tagger"]):
    name = "tag"
    drafting = TagDrafting()
    one_file = "one file that has the texts and their labels"
    answers_texts = True

    def make_corpus(self, parts: Parts) -> AnnotatedCorpus:
        def tags(examples: Iterable[Example]) -> list[str]:
            return all_tags(example[-1] for example in examples)

        tested = {name: tags(examples) for name, examples in parts.tests.items()}
        labels = learn_labels(tags(parts.train), tested)
        return AnnotatedCorpus(**self.corpus_fields(parts), labels=labels)

    def write_examples(
        self, stem: Path, examples: Iterable[Example], corpus: AnnotatedCorpus
    ) -> None:
        def word_by_word(example: Example) -> str:
            words, tags = (field.split(" ") for field in example)
            return "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True))

        write_lines(stem.with_suffix(".iob"), map(word_by_word, examples))

    def check_origin(self, earlier: Tagger, corpus: AnnotatedCorpus) -> None:
        check_no_new_label(earlier.labels, corpus.labels)

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: AnnotatedCorpus, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        return super().new_model_arguments(recipe, corpus, tokenizer) | {"labels": corpus.labels}

    def answering(
        self,
        corpus: AnnotatedCorpus,
        metric: str,
        labels: Sequence[str] | None = None,
        class_weight: str | None = None,
    ) -> Answering:
        return TagAnswering(corpus, metric, labels)

    def validation(
        self, model: Tagger, corpus: AnnotatedCorpus, metric: str, batch_tokens: int
    ) -> Callable[[], Validation]:
        sentences, right = map(list, zip(*evenly_spaced(corpus.valid), strict=True))

        def validate() -> Validation:
            found = model.probabilities(sentences)
            loss = mean_cross_entropy(np.concatenate(found), all_tags(right), model.labels)
            tags = [" ".join(model.labels[best] for best in words.argmax(1)) for words in found]
            return Validation(loss, self.scoring.score(metric, tags, right))

        return validate
