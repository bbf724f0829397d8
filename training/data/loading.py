"""A recipe's data, as the corpus of its task."""

from training.data.corpus import Corpus, load_corpus
from training.recipe.loading import Shared
from training.tasks.forecast.corpus import load_series
from training.tasks.generate_images.corpus import load_images
from training.tasks.translate.record_corpus import load_records
from training.tasks.translate.source_corpus import SourceCorpus
from zoo_io.errors import InputError


def load_data(shared: Shared) -> Corpus:
    if shared.forecast:
        return load_series(shared.data, shared.forecast)
    if shared.task == "generate-images":
        return load_images(shared.data)
    if shared.data.columns.record and shared.data.name is None:
        return load_records(shared.data)
    corpus = load_corpus(shared.data, shared.task)
    if corpus.columns.sources and shared.export.xla:
        raise InputError("export.xla: a model with several sources has no XLA export. Remove it.")
    return SourceCorpus(**vars(corpus)) if corpus.columns.sources else corpus
