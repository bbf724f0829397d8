"""Training models that mark a question's answer in its context."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from training.auto.languages import language_of
from training.auto.table_columns import TableColumns
from training.data.corpus import AnnotatedCorpus
from training.data.parts import Parts, training_tables
from training.data.saving import text_cells, write_json_lines
from training.recipe.schema import Data, TokenizerSettings
from training.tasks.base import TaskTraining, Validation, evenly_spaced
from training.tasks.drafting import Evidence, Guess, TaskDrafting
from zoo_io.columns import Columns
from zoo_io.defaults import ANSWER_WINDOW
from zoo_io.options import Count, Options
from zoo_io.tables.cells import Example

if TYPE_CHECKING:
    from zoo import QuestionAnswerer

NAMES = {"question": "question|query", "context": "context|passage|paragraph", "answer": "answers?"}
MOST_VALIDATED = 500  # Each has a whole context to read.
READER = "reader: {pretrained: distilbert/distilbert-base-cased-distilled-squad}"
MULTILINGUAL = "minilm: {pretrained: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}"


class AnswerKeys(Options):
    longest_answer: Count | None = None
    abstains: bool | None = None


class AnswerDrafting(TaskDrafting):
    budget = "{minutes: 5}"

    def guesses_from_table(self, table: TableColumns) -> Iterator[Guess]:
        columns = {
            role: column.name
            for role, names in NAMES.items()
            for column in table.all
            if column.is_named(f"^({names})([ _]text)?$")
        }
        if len(columns) == len(NAMES):
            yield Guess(Evidence.NAMED_TASK, {"columns": columns})

    def model_lines(self, corpus: AnnotatedCorpus) -> Sequence[str]:
        is_english = language_of(example[1] for example in corpus.train) == "en"
        return READER if is_english else MULTILINGUAL, self.models[0]


class AnswerTraining(TaskTraining[AnnotatedCorpus, "QuestionAnswerer"]):
    name = "answer"
    drafting = AnswerDrafting()
    ModelKeys = AnswerKeys
    data_keys = frozenset({"columns.group"})
    one_file = "SQuAD's JSON, or one table with questions, contexts and answers"

    def learn_columns(self, data: Data) -> Columns:
        """Keep the questions of an article together, or else those of a context."""
        if data.columns.group:
            return data.columns
        context = self.scoring.input_columns(data.columns)[1]
        tables = training_tables(data, context)
        titles = [table.column("title") if table.places("title") else [""] for table in tables]
        has_articles = all(map(all, titles)) and len({t for own in titles for t in own}) >= 10
        return data.columns.model_copy(update={"group": ["title"] if has_articles else context})

    def make_corpus(self, parts: Parts) -> AnnotatedCorpus:
        return AnnotatedCorpus(**self.corpus_fields(parts))

    def write_examples(
        self, stem: Path, examples: Iterable[Example], corpus: AnnotatedCorpus
    ) -> None:
        inputs = self.scoring.input_columns(corpus.columns)
        (answer,) = getattr(corpus.columns, "answer", None) or ["answer"]
        records: Iterator[dict[str, Any]] = (
            {**text_cells(inputs, row[:2]), answer: json.loads(row[2])} for row in examples
        )
        write_json_lines(stem, records)

    def default_max_length(
        self, corpus: AnnotatedCorpus, tokenizer: TokenizerSettings | None
    ) -> int:
        return ANSWER_WINDOW

    def validation(
        self, model: QuestionAnswerer, corpus: AnnotatedCorpus, metric: str, batch_tokens: int
    ) -> Callable[[], Validation]:
        examples = evenly_spaced(corpus.valid, MOST_VALIDATED)
        batches = model.batches_to_score(examples, batch_tokens)

        def validate() -> Validation:
            loss = model.evaluate(batches.epoch(seed=0), verbose=0)
            said = [found["answer"] for found in model.answer([row[:2] for row in examples])]
            return Validation(loss, self.scoring.score(metric, said, [row[2] for row in examples]))

        return validate
