"""What training needs to know of a task."""

from __future__ import annotations

import abc
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import TaskScoring
from savedmodels.tasks.registry import SCORING
from training.data.corpus import Corpus
from training.data.folds import fold_count, validated_tenths
from training.data.parts import (
    Parts,
    catalogue_entry,
    files_of,
    generated_parts,
    read_parts,
    split_off_sentences,
    with_folds,
    with_missing_split_off,
    with_short_sentences,
)
from training.data.saving import write_text_files
from training.data.splits import Split, Stream, split, split_contiguously
from training.data.table_rows import read_groups
from training.data.unlabelled import read_unlabelled
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Data, Export, TokenizerSettings
from training.recipe.top_level import Shared
from training.tasks.answering import Answering, Assessment
from training.tasks.drafting import TaskDrafting
from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.options import Options
from zoo_io.tables.cells import Example

if TYPE_CHECKING:
    import tensorflow as tf

    from zoo.engine.task import Task
    from zoo.export.savedmodel import Signature
    from zoo.registry import Registry
    from zoo.text import Tokenizer

MOST_VALIDATED = 2000  # examples
NEW_HEAD = "Write `pretrained:` for `from:`, to keep the encoder and train a new head."

CorpusType = TypeVar("CorpusType", bound=Corpus)
ModelType = TypeVar("ModelType", bound="Task")
Item = TypeVar("Item")


class Validation(NamedTuple):
    """A model's figures on the validation examples."""

    loss: float
    score: float  # by the recipe's metric
    further: Mapping[str, Any] = {}  # the rest of an `Assessment`, if the task calibrates


class Baseline(NamedTuple):
    """A fitted baseline, ready to be exported."""

    module: tf.Module
    signatures: dict[str, Signature]
    description: dict[str, Any]  # its own part of `zoo.json`
    validation: Assessment | None = None
    out_of_fold: Output | None = None  # its answer to each training example, if there are folds


class TaskTraining(abc.ABC, Generic[CorpusType, ModelType]):
    """Reads a task's data, and builds and validates its models.

    A task writes `make_corpus` and `validation`. The other members have defaults that suit a model
    with an encoder of text.
    """

    name: ClassVar[str]  # as in the registries of `zoo` and `savedmodels`
    drafting: ClassVar[TaskDrafting] = TaskDrafting()

    RecipeKeys: ClassVar[type[Shared]] = Shared
    ModelKeys: ClassVar[type[Options]] = Options  # A key that is null is left to the model.
    # Those keys under `data` and `training` that it takes, and that the other tasks are to refuse.
    data_keys: ClassVar[frozenset[str]] = frozenset()
    training_keys: ClassVar[frozenset[str]] = frozenset()
    training_defaults: ClassVar[Mapping[str, Any]] = {"label_smoothing": 0.0}
    one_file: ClassVar[str | None] = None  # what to give instead of two files of parallel lines

    sides: ClassVar[tuple[str, ...]] = ("encoder",)  # the parts that a recipe chooses
    takes_encoder_decoders: ClassVar[bool] = False  # whether `pretrained` may bring both
    reads_text: ClassVar[bool] = True
    learns_target_vocabulary: ClassVar[bool] = False  # even beside a pretrained encoder
    # Whether `answering` works, which folds, `refit` and students need.
    answers_texts: ClassVar[bool] = False
    has_probes: ClassVar[bool] = False  # whether that `Answering` is a linear one
    # A cross-entropy above this has diverged: blind guessing among a million ids costs 14 nats.
    diverged_loss: ClassVar[float] = 100.0

    @property
    def scoring(self) -> TaskScoring[Any]:
        return SCORING[self.name]

    @property
    def pretrained_side(self) -> str:
        return "encoder" if "encoder" in self.sides else "decoder"

    @property
    def held_out_keys(self) -> frozenset[str]:
        """The keys that only a task which `answers_texts` takes."""
        return frozenset({"folds", "refit", "unlabelled"} if self.answers_texts else ())

    # The recipe

    def check_recipe(self, shared: Shared) -> None:
        """Refuse a top level that does not fit the task. No data has been read yet."""
        for part, files in shared.data.files():
            if self.one_file and files.file is None:
                raise InputError(f"data.{part}: give {self.one_file}.")

    def architectures(self, side: str) -> Registry:
        """Return the architectures that can be the encoder, or the decoder."""
        from zoo.registry import DECODERS, ENCODERS

        return ENCODERS if side == "encoder" else DECODERS

    def whole_architecture(self, name: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
        """Check the architecture of a task without `sides`, and return all its options."""
        return {}

    def result_settings(self, shared: Shared) -> dict[str, Any]:
        """Return those of the task's own top-level keys on which a trained model depends."""
        return shared.model_dump(mode="json", include=self.RecipeKeys.names() - Shared.names())

    # The data

    def load_corpus(self, shared: Shared) -> CorpusType:
        name, entry = shared.data.name or "", catalogue_entry(shared.data, self.name)
        if entry.generate:
            parts, data = generated_parts(name, self.scoring), shared.data
        else:
            data = files_of(shared.data, self.scoring)
            data = data.model_copy(update={"columns": self.learn_columns(data)})
            parts = self.cleaned(read_parts(data, self.scoring))
        if entry.most_examples:
            first = list(itertools.islice(parts.train, entry.most_examples))
            parts = dataclasses.replace(parts, train=first)
        if entry.most_words:
            parts = with_short_sentences(parts, entry.most_words, name)
        folds = fold_count(shared, parts) if self.answers_texts else 0
        grouped = [*data.train, *(data.valid if folds else ())]
        groups = read_groups(data, grouped, self.scoring.input_columns(parts.columns))
        if not folds:
            split_off = split_off_sentences if entry.phrases else self.split_off
            tenths = validated_tenths(shared, parts) if self.answers_texts else 1
            corpus = self.make_corpus(with_missing_split_off(parts, split_off, groups, tenths))
        else:
            corpus = self.make_corpus(with_folds(parts, folds, groups, self.stratum(parts.train)))
            own = dataclasses.replace(corpus.tests[0], folds=folds, fold_numbers=corpus.fold_of)
            corpus = dataclasses.replace(corpus, tests=[own, *corpus.tests[1:]])
        return self._with_unlabelled(corpus, shared) if shared.data.unlabelled else corpus

    def _with_unlabelled(self, corpus: CorpusType, shared: Shared) -> CorpusType:
        if not self.free_texts(corpus):
            raise InputError("data.unlabelled is for models that read text alone. Remove it.")
        data = shared.data.model_copy(update={"columns": corpus.columns})
        inputs = self.scoring.input_columns(corpus.columns)
        return dataclasses.replace(corpus, unlabelled=read_unlabelled(data, inputs))

    def learn_columns(self, data: Data) -> Columns:
        """Return `data.columns` with what the training files show of how to read all parts."""
        return data.columns

    def cleaned(self, parts: Parts) -> Parts:
        """Make the parts agree, for example in the spelling of their labels."""
        return parts

    def stratum(self, train: Iterable[Example]) -> Callable[[str], str]:
        """Return the function from an answer to the label that is to be spread over the folds."""
        return lambda answer: ""

    def free_texts(self, corpus: CorpusType) -> int:
        """Return how many of an example's first fields are text that could as well be another."""
        return len(self.scoring.input_columns(corpus.columns))

    def split_off(self, train: Stream, parts: Sequence[str]) -> Split:
        """Hold out examples for the `parts` that have no files."""
        is_running_text = len(next(iter(train))) == 1
        return (split_contiguously if is_running_text else split)(train, parts)

    def make_corpus(self, parts: Parts) -> CorpusType:
        """Return the corpus of these examples. `corpus_fields` has what every corpus holds.

        A task whose data is not text writes `load_corpus` instead.
        """
        raise NotImplementedError(f"the task {self.name} does not say what its corpus is.")

    def corpus_fields(self, parts: Parts) -> dict[str, Any]:
        tests = [
            self.scoring.test_set(name, examples, parts.columns)
            for name, examples in parts.tests.items()
        ]
        return {**vars(parts), "task": self.name, "tests": tests}

    def save_made(self, corpus: CorpusType, folder: Path) -> None:
        """Save the parts that are in no file, so that `zoo evaluate` can read them."""
        for part, examples in corpus.made.items():
            self.write_examples(folder / part, examples, corpus)

    def write_examples(self, stem: Path, examples: Iterable[Example], corpus: CorpusType) -> None:
        """Write one part. `stem` is its path without a suffix."""
        write_text_files(stem, examples, len(corpus.valid[0]))

    def test_sets(self, corpus: CorpusType, shared: Shared) -> list[TestSet]:
        """Return the test sets, with what the report checks them for."""
        return [
            test if test.folds else dataclasses.replace(test, seen=corpus.count_seen(test))
            for test in corpus.tests
        ]

    # The models

    def default_max_length(
        self, corpus: CorpusType, tokenizer: TokenizerSettings | None
    ) -> int | None:
        """Return `training.max_length`, if its default depends on the task's data."""
        return None

    def check_model(self, recipe: ModelRecipe, corpus: CorpusType) -> None:
        """Refuse a model that does not fit the data, before any model is trained."""

    def check_origin(self, earlier: ModelType, corpus: CorpusType) -> None:
        """Refuse a model of this task that cannot be trained further on the data."""

    def as_read_by(self, recipe: ModelRecipe, corpus: CorpusType) -> CorpusType:
        """Return the corpus with only the inputs that this model reads."""
        return corpus

    def model_class(self, corpus: CorpusType) -> type[Task]:
        from zoo.tasks.registry import TASK_CLASSES

        return TASK_CLASSES[self.name]

    def run_options(
        self, recipe: ModelRecipe, corpus: CorpusType, export: Export
    ) -> dict[str, Any]:
        """Return the options that a run sets even on a model that it continues `from` a file."""
        return {"max_length": recipe.training.max_length}

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: CorpusType, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        """Return the arguments of `model_class`, apart from the sides and the `run_options`."""
        return {**recipe.options, "tokenizer": tokenizer}

    def continued_config(
        self, config: dict[str, Any], corpus: CorpusType, format_1: bool
    ) -> dict[str, Any]:
        """Return the config of a model that is trained further, changed to read the new data."""
        return config

    def complete(self, model: ModelType, recipe: ModelRecipe, corpus: CorpusType) -> None:
        """Give a model that was just built what it takes from the data without any training."""
        return

    def paper_learning_rate(self, model: ModelType, warmup_steps: int) -> float:
        """Return (width × warmup)^-0.5, as in Vaswani et al. (2017)."""
        return float((getattr(model, self.sides[-1]).embedding_width * warmup_steps) ** -0.5)

    @abc.abstractmethod
    def validation(
        self, model: ModelType, corpus: CorpusType, metric: str, batch_tokens: int
    ) -> Callable[[], Validation]:
        """Return a function that validates the model with the weights that it has at that time."""

    def answering(
        self,
        corpus: CorpusType,
        metric: str,
        labels: Sequence[str] | None = None,
        class_weight: str | None = None,
    ) -> Answering:
        """Return how outputs become answers. `labels` are a model's, if not the corpus's."""
        raise NotImplementedError(f"the task {self.name} does not say how its models answer.")

    def starts_from_probe(self, recipe: ModelRecipe, corpus: CorpusType, encoder: Any) -> bool:
        """Return whether fine-tuning begins with the head of a probe of this encoder."""
        return False

    def probe_start_arguments(self, corpus: CorpusType) -> dict[str, Any]:
        """Return the defaults of `model_class` for a model that `starts_from_probe`."""
        return {}

    def extra_examples(self, recipe: ModelRecipe, corpus: CorpusType) -> list[Example]:
        """Return what a probe, and a model that starts from one, learn from beside the data."""
        return []

    # The baselines

    def baseline_names(self, corpus: CorpusType) -> Sequence[str]:
        return self.scoring.baselines

    def baseline_settings(self, corpus: CorpusType, shared: Shared) -> dict[str, Any]:
        """Return what the baselines depend on, apart from the data and the metric."""
        return {}

    def fit_baseline(self, name: str, corpus: CorpusType, settings: Mapping[str, Any]) -> Baseline:
        """`settings` has the `baseline_settings` and the `metric`."""
        raise NotImplementedError(f"the task {self.name} does not say how {name} is fitted.")

    def is_current_baseline(self, description: Mapping[str, Any]) -> bool:
        """Return False for an export that an earlier release fitted less well."""
        return True


AnyTask = TaskTraining[Any, Any]


def evenly_spaced(items: Sequence[Item], most: int = MOST_VALIDATED) -> Sequence[Item]:
    return items[:: math.ceil(len(items) / most)]
