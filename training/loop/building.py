"""From a model's recipe and the data to a Keras model."""

from typing import Any

from training.data.corpus import Corpus
from training.recipe.models import OF_TEXT, TRANSLATING, ModelRecipe, architectures, pretrained_side
from training.recipe.schema import Export
from training.tasks.forecast.corpus import SeriesCorpus
from training.tasks.generate_images.corpus import ImageCorpus
from training.tasks.translate.source_corpus import SourceCorpus
from zoo.keras_file import load_task, read_config
from zoo.pretrained import open_source
from zoo.registry import Registry
from zoo.tasks.encoding.encoder_features import check_layer
from zoo.tasks.ensemble import Ensemble
from zoo.tasks.registry import TASK_CLASSES
from zoo.tasks.translate.multi_source import MultiSourceTranslator
from zoo.text import Tokenizer, learn_brackets, learn_records
from zoo_io.errors import InputError, at_key
from zoo_io.options import unknown
from zoo_io.series.reading import table_form


def check_model(recipe: ModelRecipe, corpus: Corpus, where: str) -> None:
    """Find now what would stop `build_model` after other models have had their turn."""
    with at_key(where):
        _check_sources(recipe, corpus)
    if recipe.origin is not None:
        with at_key(f"{where}.from"):
            _check_origin(load_task(recipe.origin), corpus)
    if recipe.pretrained is not None:
        with at_key(f"{where}.pretrained"):
            side = pretrained_side(corpus.task)
            source = open_source(recipe.pretrained, recipe.sides[side])
            if source.side != side or corpus.columns.record:
                wanted = "a new encoder for records" if corpus.columns.record else f"the {side}"
                raise InputError(
                    f"{recipe.pretrained} brings the {source.side} of a model of text, and this "
                    f"recipe needs {wanted}. Choose another model."
                )
        with at_key(where):
            check_layer(recipe.options.get("features"), source.layers)
    sampling = recipe.sides.get("decoder", {}).get("attention_options", {}).get("estimator")
    if sampling == "sampling" and (corpus.task == "forecast" or corpus.columns.sources):
        raise InputError(f"{where}: hard attention is sampled only over one text. Remove that.")
    if recipe.options.get("alignment_weight"):
        if not corpus.links:
            raise InputError(f"{where}: alignment_weight needs `links: FILE` in `data.train`.")
        if recipe.sides["decoder"].get("attention") == "none":
            raise InputError(f"{where}: alignment_weight needs attention to guide. Remove it.")
    if recipe.options.get("objective") == "tlm" and corpus.fields != 2:
        raise InputError(
            f"{where}: the objective tlm needs parallel text. Give `data.train` a source and a "
            "target."
        )


def _check_sources(recipe: ModelRecipe, corpus: Corpus) -> None:
    for name in recipe.options.get("sources", ()):
        if name not in corpus.columns.sources:
            raise unknown("source", name, corpus.columns.sources)
    if corpus.columns.sources and recipe.pretrained:
        raise InputError("several sources need a new encoder. Remove `pretrained`.")
    if (corpus.columns.sources or corpus.columns.record) and recipe.options.get("split_sentences"):
        raise InputError("`split_sentences` needs a source that is one text. Remove it.")


def as_read_by(recipe: ModelRecipe, corpus: Corpus) -> Corpus:
    """A model may have only some of the data's sources."""
    if not isinstance(corpus, SourceCorpus):
        return corpus
    own = read_config(recipe.origin) if recipe.origin else recipe.options
    return corpus.reading(list(own.get("sources") or corpus.columns.sources))


def _check_origin(earlier: Any, corpus: Corpus) -> None:
    remedy = "Write `pretrained:` for `from:`, to keep the encoder and train a new head."
    if isinstance(earlier, Ensemble):
        raise InputError("an ensemble is not trained. Name one of its members.")
    record = list(earlier.description().get("record") or ())
    if corpus.task == earlier.TASK and record != list(corpus.columns.record or ()):
        raise InputError("that model does not read the same `record` of columns as this data.")
    sources, kinds = earlier.description().get("sources", {}), corpus.columns.sources
    if bool(sources) != bool(kinds) or not sources.items() <= kinds.items():
        raise InputError("that model does not read the `sources` that this data has.")
    if corpus.task != earlier.TASK:
        raise InputError(f"that model's task is {earlier.TASK}, not {corpus.task}. {remedy}")
    if isinstance(corpus, SeriesCorpus) and earlier.series != tuple(corpus.train.columns):
        raise InputError(f"that model forecasts other series: {', '.join(earlier.series)}.")
    if isinstance(corpus, ImageCorpus) and earlier.shape != corpus.train.shape[1:]:
        raise InputError(f"that model's images have the shape {earlier.shape}, and these do not.")
    if new := [label for label in corpus.labels if label not in earlier.labels]:
        raise InputError(f"that model lacks the label '{new[0]}'. {remedy}")
    if corpus.task == "classify" and earlier.takes_pairs != (corpus.fields == 3):
        raise InputError(f"only one of that model and this data has pairs of texts. {remedy}")


def build_model(
    recipe: ModelRecipe,
    corpus: Corpus,
    tokenizer: Tokenizer | None,
    export: Export,
    format_1: bool = False,
) -> Any:
    """Return the model of a run. One that was begun in `format_1` gets the options of that time."""
    task: Any = MultiSourceTranslator if corpus.columns.sources else TASK_CLASSES[corpus.task]
    options: dict[str, Any] = {"max_length": recipe.training.max_length}
    if isinstance(corpus, SeriesCorpus):
        options = corpus.forecast.model_dump(exclude={"season"})
    if isinstance(corpus, ImageCorpus):
        options = {key: value for key, value in recipe.options.items() if key != "architecture"}
        options["shape"] = corpus.train.shape[1:]
    if corpus.task in TRANSLATING:
        options |= export.model_dump(include={"beam", "length_penalty"})
    if corpus.task == "classify":
        options |= recipe.training.model_dump(include={"class_weight"})
    if recipe.origin is not None:
        earlier = load_task(recipe.origin)
        config = _reading_like(corpus, earlier.get_config())
        if "split_sentences" in config and not config["trained_on"] and not format_1:
            config["split_sentences"] = None  # A file of format 1 made no choice: the data decides.
        model = earlier.from_config(config | options)
        model.set_weights(earlier.get_weights())
        return model

    if format_1:
        options |= task.FORMAT_1
    if isinstance(corpus, ImageCorpus):
        return task(**options)
    sides = {
        side: open_source(recipe.pretrained, own).load()
        if side == pretrained_side(corpus.task) and recipe.pretrained is not None
        else _make(architectures(side, corpus.task), **own)
        for side, own in recipe.sides.items()
    }
    if corpus.columns.sources:
        assert tokenizer is not None
        shared = recipe.options.keys() & {"tie_embeddings", "cap_length"}
        options |= {key: recipe.options[key] for key in shared} | {"examples": corpus.train}
        return MultiSourceTranslator(
            sides["encoder"], sides["decoder"], tokenizer, corpus.columns.sources, **options
        )
    return task(
        **sides,
        **_tokenizers(recipe, corpus, tokenizer),
        **{**recipe.options, **_of_the_data(recipe, corpus), **options},
    )


def _reading_like(corpus: Corpus, config: dict[str, Any]) -> dict[str, Any]:
    """Give the config of a model that is trained further the new data's step and decimal marks."""
    if isinstance(corpus, SeriesCorpus):
        config["past"] |= table_form(corpus.train)
    elif corpus.columns.record:
        tokenizer = config["tokenizer"]["config"]
        shown = {name: mark for name, mark in (corpus.columns.decimal_marks or {}).items() if mark}
        tokenizer["decimal_marks"] = dict(tokenizer["decimal_marks"] or ()) | shown
    return config


def _tokenizers(
    recipe: ModelRecipe, corpus: Corpus, learnt: Tokenizer | None
) -> dict[str, Tokenizer | None]:
    if corpus.task not in OF_TEXT:
        return {}
    if corpus.task == "parse":
        return {"tokenizer": learnt, "target_tokenizer": learn_brackets(corpus.train)}
    if corpus.columns.record:
        names, marks = corpus.columns.record, corpus.columns.decimal_marks
        assert recipe.tokenizer is not None
        fewest = recipe.tokenizer.min_examples
        records = learn_records(corpus.train, names, decimal_marks=marks, min_examples=fewest)
        return {"tokenizer": records, "target_tokenizer": learnt}
    return {"tokenizer": learnt}


def _of_the_data(recipe: ModelRecipe, corpus: Corpus) -> dict[str, Any]:
    if corpus.task == "forecast":
        return {"past": corpus.train}
    if corpus.task == "classify":
        return {"labels": corpus.labels, "pairs": corpus.fields == 3}
    if corpus.task == "pretrain" and corpus.fields == 2:
        return {"objective": recipe.options["objective"] or "tlm"}
    return {"labels": corpus.labels} if corpus.labels else {}


def _make(registry: Registry, architecture: str, **options: Any) -> Any:
    return registry[architecture](**options)
