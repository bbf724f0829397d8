"""What `zoo predict` needs to know of a task."""

import functools
import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from savedmodels.runtime.columns import columns_to_read
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.prediction_job import PredictionJob
from zoo_io.columns import Columns
from zoo_io.documents.translations import TRANSLATIONS
from zoo_io.errors import InputError
from zoo_io.features import FeatureColumn, category_key
from zoo_io.tables.cells import as_text
from zoo_io.tables.feature_cells import feature_cells
from zoo_io.tables.table import TABLES, Table, read_table, suffix
from zoo_io.tables.writing import with_new_columns
from zoo_io.wording import listed

NewColumns = dict[str, list[Any]]  # by name; the first is the answer itself
Inputs = Sequence[Sequence[str]]  # each of a model's texts, and then each of its features

log = logging.getLogger(__name__)


class Places(NamedTuple):
    """Where some inputs stand in the user's file."""

    file: str
    unit: str  # "line" or "row"
    numbers: Sequence[int]


class TaskPrediction:
    """Answers a user's lines or table with an export. Most tasks write only `new_columns`."""

    name: ClassVar[str]  # as in recipes and in `zoo.json`
    ColumnKeys: ClassVar[type[Columns]] = Columns  # what a recipe's `data.columns` may hold
    cut_consequence: ClassVar[str] = ""  # ends the note on an input that was cut
    keeps_outer_spaces: ClassVar[bool] = False  # of a cell, since the answers are places in it
    document_inputs: ClassVar[tuple[str, ...]] = ()  # those whose lines belong together on a page

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        """Return the columns that are added to a table. A line gets only the first of them."""
        raise NotImplementedError(f"the task {self.name} does not say what its exports predict.")

    def input_columns(self, columns: Columns) -> list[list[str]]:
        """Return, for each text that a model reads, the columns that are joined to make it."""
        return columns.texts

    def abstaining(self, threshold: float) -> "TaskPrediction":
        """Return a prediction that gives no answer whose probability is below the threshold."""
        raise InputError(
            f"--threshold is for a classifier, and a model for {self.name} does not choose one "
            "label for a text. Leave it out."
        )

    def finding_entities(self) -> "TaskPrediction":
        """Return a prediction of the entities in raw texts."""
        raise InputError(f"--entities is for a tagger, and this is a model for {self.name}.")

    def predict(self, job: PredictionJob) -> Iterator[bytes]:
        """Yield the command's output, piece by piece."""
        if job.images:
            raise InputError("--images is for a model of images, and that reads lines of seeds.")
        if job.align:
            raise InputError("this export has no word alignments. Only a translator has them.")
        if suffix(job.file) in TRANSLATIONS:
            raise InputError(
                f"{job.file} is a file of translations, and this model translates no text."
            )
        if job.settings.languages:
            raise InputError("--languages is for a PO, XLIFF or TMX file. Leave it out.")
        if self.reads_as_table(job):
            yield self.predict_file(job).encode()
        else:
            yield from job.answer_lines(
                functools.partial(self.predict_lines, decoding=job.decoding)
            )

    def reads_as_table(self, job: PredictionJob) -> bool:
        has_features = bool(job.description.get("feature_columns"))
        return job.must_be_a_table or has_features or suffix(job.file) in TABLES

    def predict_file(self, job: PredictionJob) -> str:
        """Return the output for a file that is a table."""
        columns = columns_to_read(self.ColumnKeys, [job.description], job.given_columns)
        names = [*itertools.chain(*self.input_columns(columns)), *columns.features]
        sheet, encoding, _ = job.settings
        table = read_table(job.table_path, names, sheet=sheet, encoding=encoding)
        return self.predict_table(job.model, table, columns, job.decoding)

    def predict_table(
        self, model: Exported, table: Table, columns: Columns, decoding: Decoding | None = None
    ) -> str:
        """Return the table with the new columns."""
        rows, inputs = self.inputs_of_table(model, table, columns)
        new = self.answer_inputs(model, inputs, Places(str(table.path), "row", rows), decoding)
        return with_new_columns(table, rows, new)

    def predict_lines(
        self,
        model: Exported,
        lines: Sequence[str],
        name: str,
        first_line: int,
        decoding: Decoding | None = None,
    ) -> list[str]:
        """Return one line for each of the lines of the file `name`."""
        places = Places(name, "line", range(first_line, first_line + len(lines)))
        new = self.answer_inputs(
            model, self.inputs_of_lines(model, lines, places), places, decoding
        )
        answers = next(iter(new.values()))
        return [as_text(answer).replace("\n", " ").replace("\r", " ") for answer in answers]

    def inputs_of_table(
        self, model: Exported, table: Table, columns: Columns
    ) -> tuple[list[int], Inputs]:
        """Return the numbers of the rows that can be read, and the model's inputs from them."""
        texts = [
            list(map(as_text, table.cells(names[0])))
            if self.keeps_outer_spaces and len(names) == 1
            else table.text(names)
            for names in self.input_columns(columns)
        ]
        return [number for number, _ in table.rows], [*texts, *feature_cells(table, columns)]

    def inputs_of_lines(self, model: Exported, lines: Sequence[str], places: Places) -> Inputs:
        """The two texts of a pair have a tab between them."""
        if not model.takes_pairs:
            return [lines]
        for number, line in zip(places.numbers, lines, strict=True):
            if line.strip() and line.count("\t") != 1:
                raise InputError(
                    f"{places.file}, line {number}: this model takes pairs. Put one tab between "
                    "the two texts, or give a table."
                )
        return [[line.partition("\t")[side] for line in lines] for side in (0, 2)]

    def answer_inputs(
        self, model: Exported, inputs: Inputs, places: Places, decoding: Decoding | None
    ) -> NewColumns:
        """Return `new_columns` with None where there is no text, and note what was cut."""
        texts = inputs[: len(inputs) - len(model.features)]
        model.warn_of_cuts(texts, places.file, places.numbers, places.unit, self.cut_consequence)
        _note_unknown_categories(model.features, inputs[len(texts) :], places)
        has_text = [bool("".join(row).strip()) for row in zip(*texts, strict=True)]
        return {
            name: [cell if filled else None for cell, filled in zip(cells, has_text, strict=True)]
            for name, cells in self.new_columns(model, inputs, decoding).items()
        }


def _note_unknown_categories(
    features: Sequence[FeatureColumn], columns: Inputs, places: Places
) -> None:
    for feature, cells in zip(features, columns, strict=True):
        known = {"", *(feature.categories or ())}
        numbered = zip(places.numbers, map(category_key, cells), strict=True)
        if not feature.is_number and (rows := [row for row, key in numbered if key not in known]):
            where = f"{places.file}, {listed(places.unit, rows)}"
            log.warning(
                f"{where}: the model does not know this '{feature.column}', so it is missing."
            )


def written_texts(model: Exported, inputs: Inputs, decoding: Decoding | None) -> list[str]:
    """Return what a model with a decoder writes for each input."""
    return decoding.answers(model, *inputs) if decoding else model.texts("text", *inputs)


def probability_columns(outputs: Sequence[Mapping[str, Any]], labels: Sequence[str]) -> NewColumns:
    """Return a column for each label, from the `probabilities` in each example's outputs."""
    return {
        f"probability_{label}": [
            round(float(found["probabilities"][place]), 6) for found in outputs
        ]
        for place, label in enumerate(labels)
    }
