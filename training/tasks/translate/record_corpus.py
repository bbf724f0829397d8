"""A recipe's records, with the decimal marks that its training tables show."""

import dataclasses
import itertools

from training.data.corpus import Corpus, digest, files_of, load_corpus
from training.recipe.schema import Data
from zoo_io.tables.labelled import Example
from zoo_io.tables.records import learn_marks
from zoo_io.tables.table import read_table
from zoo_io.text.numbers import unpadded


@dataclasses.dataclass(frozen=True)
class RecordCorpus(Corpus):
    """Examples of (record, text). `columns.decimal_marks` names the columns of numbers."""

    def digests(self) -> dict[str, str]:
        """Identify the data by its numbers as they were written, without `padded`'s zeros."""
        numeric = self.columns.decimal_marks or {}

        def as_written(example: Example) -> Example:
            cells = zip(self.columns.record, example[0].split("\t"), strict=False)
            plain = (unpadded(cell) if name in numeric else cell for name, cell in cells)
            return ("\t".join(plain), *example[1:])

        tests = itertools.chain(*(test.examples() for test in self.tests))
        parts = {"train": self.examples(), "valid": self.valid, "test": tests}
        return {name: digest(map(as_written, examples)) for name, examples in parts.items()}


def load_records(data: Data) -> RecordCorpus:
    """Read the data of a recipe whose `columns` have a `record`, all by the training tables."""
    names = data.columns.record
    tables = [
        read_table(
            files.file,
            names,
            sheet=files.sheet or data.sheet,
            encoding=files.encoding or data.encoding,
        )
        for files in files_of(data, "translate").train
        if files.file is not None
    ]
    columns = data.columns.with_decimal_marks(learn_marks(tables, names) if tables else {})
    return RecordCorpus(**vars(load_corpus(data.model_copy(update={"columns": columns}))))
