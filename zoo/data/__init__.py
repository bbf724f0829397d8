"""Reading users' files, and turning examples into batches."""

from zoo_io.annotations.links import read_linked
from zoo_io.annotations.questions import read_questions
from zoo_io.annotations.spans import read_spans
from zoo_io.annotations.tagged import read_tagged
from zoo_io.annotations.trees import read_trees
from zoo_io.documents.translations import read_translations
from zoo_io.features import learn_feature_columns
from zoo_io.images import read_images
from zoo_io.series.reading import read_series
from zoo_io.tables.labelled import read_labelled
from zoo_io.tables.sources import read_sources
from zoo_io.text.lines import read_lines
from zoo_io.text.parallel import read_parallel

__all__ = [
    "learn_feature_columns",
    "read_images",
    "read_labelled",
    "read_lines",
    "read_linked",
    "read_parallel",
    "read_questions",
    "read_series",
    "read_sources",
    "read_spans",
    "read_tagged",
    "read_translations",
    "read_trees",
]
