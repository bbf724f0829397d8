"""Predicting with a translator: lines, tables, files of translations, and word alignments."""

from collections.abc import Iterator, Sequence

from savedmodels.runtime.columns import trained_columns
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.prediction_job import PredictionJob
from savedmodels.tasks.predicting import Inputs, NewColumns, Places, TaskPrediction, written_texts
from savedmodels.tasks.translate.alignment import align_lines
from savedmodels.tasks.translate.documents import predict_document
from savedmodels.tasks.translate.reading import source_columns
from zoo_io.columns import Columns
from zoo_io.documents.translations import TRANSLATIONS
from zoo_io.errors import InputError
from zoo_io.tables.records import record_of_line, records_of_table
from zoo_io.tables.sources import rows_of
from zoo_io.tables.table import TABLES, Table, suffix


class TranslatePrediction(TaskPrediction):
    name = "translate"

    def new_columns(self, model: Exported, inputs: Inputs, decoding: Decoding | None) -> NewColumns:
        return {"translation": written_texts(model, inputs, decoding)}

    def input_columns(self, columns: Columns) -> list[list[str]]:
        return source_columns(columns)

    def predict(self, job: PredictionJob) -> Iterator[bytes]:
        if job.align and (job.decoding or job.given_columns or job.images):
            raise InputError("--align reads lines, and neither samples nor lists. Give it alone.")
        if suffix(job.file) in TRANSLATIONS and not job.images:
            if job.align or job.given_columns:
                raise InputError(
                    f"--align and --column do not apply to {job.file}. Leave them out."
                )
            _, encoding, languages = job.settings
            yield predict_document(job.model, job.file, languages, encoding, job.decoding)
        elif job.align:
            yield from job.answer_lines(align_lines)
        else:
            yield from super().predict(job)

    def reads_as_table(self, job: PredictionJob) -> bool:
        """A translator reads any text file as lines, unless it was trained on a table."""
        has_columns = bool(trained_columns(job.description)) and suffix(job.file) in TABLES
        return job.must_be_a_table or "sources" in job.description or has_columns

    def inputs_of_table(
        self, model: Exported, table: Table, columns: Columns
    ) -> tuple[list[int], Inputs]:
        numbers = [number for number, _ in table.rows]
        if model.sources:
            cells = zip(numbers, rows_of(table, model.sources), strict=True)
            readable = {number: row for number, row in cells if row}
            places = range(len(model.sources))
            return list(readable), [[row[place] for row in readable.values()] for place in places]
        if model.description.get("record"):
            return numbers, [records_of_table(model.description, table, columns.record)]
        return super().inputs_of_table(model, table, columns)

    def inputs_of_lines(self, model: Exported, lines: Sequence[str], places: Places) -> Inputs:
        if not model.description.get("record"):
            return [lines]
        numbered = zip(lines, places.numbers, strict=True)
        return [
            [
                record_of_line(model.description, line, places.file, number)
                for line, number in numbered
            ]
        ]
