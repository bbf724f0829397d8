"""Reading users' files, and turning examples into batches."""

from zoo.data.images import read_images
from zoo.data.labelled import read_labelled
from zoo.data.lines import read_lines
from zoo.data.links import read_linked
from zoo.data.parallel import read_parallel
from zoo.data.series import read_series
from zoo.data.sources import read_sources
from zoo.data.tagged import read_tagged
from zoo.data.translations import read_translations
from zoo.data.trees import read_trees

__all__ = [
    "read_images",
    "read_labelled",
    "read_lines",
    "read_linked",
    "read_parallel",
    "read_series",
    "read_sources",
    "read_tagged",
    "read_translations",
    "read_trees",
]
