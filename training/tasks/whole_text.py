"""What the tasks share that give a whole text, or a pair, one answer from text and features."""

from __future__ import annotations

import abc
import itertools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeVar

import pydantic

from savedmodels.runtime.columns import feature_columns
from savedmodels.tasks.base import TERM_BASELINES, TF_IDF, TF_IDF_TEXT_ONLY
from training.auto.column_kinds import Column
from training.auto.feature_columns import draft_features
from training.auto.table_columns import TableColumns
from training.data.corpus import AnnotatedCorpus
from training.data.parts import Parts, training_tables
from training.data.saving import text_cells, write_json_lines
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Data, TokenizerSettings
from training.tasks.answering import LinearAnswering
from training.tasks.base import (
    MOST_VALIDATED,
    NEW_HEAD,
    Baseline,
    ModelType,
    TaskTraining,
    Validation,
    evenly_spaced,
)
from training.tasks.drafting import Evidence, Guess, TaskDrafting, steps_for_epochs
from zoo_io.columns import Columns
from zoo_io.defaults import LONGEST_TEXT
from zoo_io.errors import InputError
from zoo_io.features import learn_feature_columns
from zoo_io.options import Count, Options, Probability
from zoo_io.tables.cells import Example, name_key
from zoo_io.tables.feature_cells import number_columns
from zoo_io.wording import listed

if TYPE_CHECKING:
    from zoo.text import Tokenizer

# These are for training, not for the model.
PROBE_KEYS = ("initial_head", "probe_examples", "label_names")

log = logging.getLogger(__name__)

AnnotatedType = TypeVar("AnnotatedType", bound=AnnotatedCorpus)


class WholeTextKeys(Options):
    window: Annotated[int, pydantic.Field(ge=6)] | None = None
    pooling: Literal["summary", "mean", "sentence"] | None = None
    pair_reading: Literal["together", "apart"] | None = None
    prompt: str | None = None
    token_dropout: Probability | None = None
    initial_head: Literal["probe", "random"] | None = None  # what fine-tuning starts from
    probe_examples: Count | None = None  # the most that a probe's head is fitted on
    # With true, the model does not read `data.columns.features`.
    text_only: Annotated[bool | None, pydantic.AfterValidator(lambda value: value or None)] = None


class WholeTextDrafting(TaskDrafting):
    is_automatic = tries_pretrained = True
    student = {"architecture": "rnn", "cell": "gru"}
    reads_tab_separated_text = True

    def guess(
        self, evidence: Evidence, table: TableColumns, answers: Sequence[Column], **named: Any
    ) -> Guess:
        """Return the guess that predicts `answers`, which are `named` under `data.columns`."""
        columns = {**table.text_inputs(), **named, **draft_features(table, answers)}
        return Guess(evidence, {"columns": columns}, answers=[answer.name for answer in answers])

    def lines_for(self, corpus: AnnotatedCorpus) -> list[str]:
        """A comment lists the labels, so that a misread column is seen before any training."""
        labels = [f"# It has the {listed('label', [*map(repr, corpus.labels)])}."]
        return [*labels * bool(corpus.labels), *super().lines_for(corpus)]

    def enough_steps(self, corpus: AnnotatedCorpus) -> int | None:
        return steps_for_epochs(corpus, 8 * corpus.text_fields)

    def model_lines(self, corpus: AnnotatedCorpus) -> Sequence[str]:
        text_only = (
            "gru-text-only: {architecture: rnn, cell: gru, text_only: true}"
            "  # A feature may give the answer away."
        )
        return [self.models[0], text_only, *self.models[1:]] if corpus.features else self.models


class WholeTextTraining(TaskTraining[AnnotatedType, ModelType]):
    """An example is one or two texts, a cell for each feature column, and the answer."""

    ModelKeys: ClassVar[type[Options]] = WholeTextKeys
    data_keys = frozenset({"columns.features", "columns.group"})
    answers_texts = has_probes = True
    validated_examples: ClassVar[int] = MOST_VALIDATED
    one_file = "one table that has the texts and their answers"

    @abc.abstractmethod
    def answering(
        self,
        corpus: AnnotatedType,
        metric: str,
        labels: Sequence[str] | None = None,
        class_weight: str | None = None,
    ) -> LinearAnswering: ...

    @abc.abstractmethod
    def answer_columns(self, columns: Columns) -> Sequence[str]:
        """Return the names of the columns that hold the answer."""

    @abc.abstractmethod
    def answer_cells(self, answer: str, columns: Columns) -> dict[str, Any]:
        """Return an answer as the cells of a row in JSON, by column."""

    def learn_columns(self, data: Data) -> Columns:
        columns = data.columns
        others = [*itertools.chain(*columns.texts), *self.answer_columns(columns)]
        read = list(map(name_key, [*others, *columns.features]))
        if twice := [name for name in columns.features if read.count(name_key(name)) > 1]:
            raise InputError(
                f"data.columns.features: '{twice[0]}' is named twice, or is also a text or the "
                "answer. Remove it."
            )
        if not columns.features:
            return columns
        tables = training_tables(data, [*others, *columns.features])
        return columns.with_decimal_marks(number_columns(tables, columns.features))

    def corpus_fields(self, parts: Parts) -> dict[str, Any]:
        """The features' bins and categories are learnt from the training examples alone."""
        names, first = parts.columns.features, len(parts.columns.texts)
        cells = {
            name: [example[place] for example in parts.train]
            for place, name in enumerate(names, first)
        }
        features = learn_feature_columns(cells, parts.columns.decimal_marks or {})
        for feature in features:
            if not (feature.edges or feature.categories):
                log.warning(
                    f"data.columns.features: '{feature.column}' can teach a model nothing. It has "
                    "neither different numbers in one unit, nor a category that occurs twice."
                )
        return super().corpus_fields(parts) | {"features": features}

    def write_examples(
        self, stem: Path, examples: Iterable[Example], corpus: AnnotatedType
    ) -> None:
        def record(example: Example) -> dict[str, Any]:
            cells = zip(corpus.features, example[corpus.text_fields : -1], strict=True)
            return {
                **text_cells(corpus.columns.texts, example[: corpus.text_fields]),
                **{
                    feature.column: float(cell) if feature.is_number and cell else cell
                    for feature, cell in cells
                },
                **self.answer_cells(example[-1], corpus.columns),
            }

        write_json_lines(stem, map(record, examples))

    def default_max_length(self, corpus: AnnotatedType, tokenizer: TokenizerSettings | None) -> int:
        return LONGEST_TEXT  # A text costs by its own length, whatever the limit is.

    def check_model(self, recipe: ModelRecipe, corpus: AnnotatedType) -> None:
        for key in recipe.options.keys() & PROBE_KEYS if recipe.pretrained is None else ():
            raise InputError(f"'{key}' is for a `pretrained` encoder. Remove it.")

    def check_origin(self, earlier: ModelType, corpus: AnnotatedType) -> None:
        described = earlier.description()
        if bool(described.get("pairs")) != (corpus.text_fields == 2):
            raise InputError(f"only one of that model and this data has pairs of texts. {NEW_HEAD}")
        own = [(feature.column, feature.is_number) for feature in feature_columns(described)]
        if own and own != [(feature.column, feature.is_number) for feature in corpus.features]:
            names = listed("feature", [repr(name) for name, _ in own], len(own))
            raise InputError(f"that model reads the {names}, and this data has others. {NEW_HEAD}")

    def as_read_by(self, recipe: ModelRecipe, corpus: AnnotatedType) -> AnnotatedType:
        from zoo.keras_file import read_config

        is_text_only = (
            not read_config(recipe.origin).get("feature_columns")
            if recipe.origin
            else recipe.options.get("text_only")
        )
        return corpus.without_features() if is_text_only else corpus

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: AnnotatedType, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        arguments = super().new_model_arguments(recipe, corpus, tokenizer)
        of_model = {key: arguments[key] for key in arguments.keys() - {"text_only", *PROBE_KEYS}}
        return of_model | {"pairs": corpus.text_fields == 2, "feature_columns": corpus.features}

    def starts_from_probe(self, recipe: ModelRecipe, corpus: AnnotatedType, encoder: Any) -> bool:
        """By default a sentence encoder does, unless it brings a head or reads a pair as one."""
        options, brought = recipe.options, getattr(encoder, "brought", None)
        if brought is None or options.get("features") != "fine-tune":
            return False
        if "initial_head" in options:
            return bool(options["initial_head"] == "probe")
        model_class: Any = self.model_class(corpus)
        usual_reading = model_class.Options.model_fields["pair_reading"].default
        is_joined = (
            corpus.text_fields == 2 and options.get("pair_reading", usual_reading) != "apart"
        )
        has_own_vector = brought.sentence and options.get("pooling", "sentence") == "sentence"
        return has_own_vector and not (
            is_joined or brought.has_head(model_class.HEAD, corpus.labels)
        )

    def probe_start_arguments(self, corpus: AnnotatedType) -> dict[str, Any]:
        return {"linear_features": True}

    def validation(
        self, model: ModelType, corpus: AnnotatedType, metric: str, batch_tokens: int
    ) -> Callable[[], Validation]:
        """Each validation also calibrates, so the weights that are kept have their own values."""
        examples = evenly_spaced(corpus.valid, self.validated_examples)
        answering = self.answering(corpus, metric, model.labels)
        inputs = [example[:-1] for example in examples]

        def validate() -> Validation:
            found = answering.assess(answering.outputs(model, inputs), examples)
            return Validation(found.pop("loss"), found.pop("score"), found)

        return validate

    def baseline_names(self, corpus: AnnotatedType) -> Sequence[str]:
        names = self.scoring.baselines
        return [name for name in names if corpus.features or name != TF_IDF_TEXT_ONLY]

    def fit_baseline(
        self, name: str, corpus: AnnotatedType, settings: Mapping[str, Any]
    ) -> Baseline:
        from training.tasks.term_baselines import constant_baseline, tf_idf_baseline

        corpus = corpus if name == TF_IDF else corpus.without_features()
        answering = self.answering(corpus, settings["metric"], None, settings.get("class_weight"))
        if name not in TERM_BASELINES:
            return constant_baseline(corpus, answering)
        sample = corpus.sampled(settings.get("examples"))
        return tf_idf_baseline(sample, answering, settings.get("refit", False))
