"""A translator as a CTranslate2 model, with its tokenizers' files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from zoo.architectures import bert, t5, transformer
from zoo.export.portable import check_close, write_checked_tokenizer
from zoo.text import Tokenizer
from zoo.text.files import check_has_a_file
from zoo_io.defaults import Precision
from zoo_io.exports.formats import CannotHoldError
from zoo_io.runtimes.tokenizing import open_tokenizer

if TYPE_CHECKING:
    from zoo.tasks.translate.translator import Translator

STACKS = (
    *(transformer.TransformerEncoder, bert.BertEncoder, bert.RobertaEncoder, t5.T5Encoder),
    *(transformer.TransformerDecoder, bert.BertDecoder, t5.T5Decoder),
)
TEXTS = {"dtype": "string", "shape": [None]}
SIGNATURE = {
    "inputs": {"text": TEXTS},
    "outputs": {"text": TEXTS, "score": {"dtype": "float32", "shape": [None]}},
}


def check_portable(model: "Translator") -> None:
    for side, stack in {"encoder": model.encoder, "decoder": model.decoder}.items():
        if type(stack) not in STACKS:
            raise CannotHoldError(
                f"its {side} is a {type(stack).__name__}, and no plain Transformer."
            )
        if stack.options.sliding_window or stack.options.positions == "learned-and-relative":
            raise CannotHoldError(f"its {side} has a sliding window, or two kinds of positions.")
    for option in ("width", "epsilon"):
        if getattr(model.encoder.options, option) != getattr(model.decoder.options, option):
            raise CannotHoldError(f"its encoder and its decoder differ in `{option}`.")
    if model.features.frozen and model.options.features != "probe":
        raise CannotHoldError("its decoder reads frozen `features`.")
    if model.options.shortlist:
        raise CannotHoldError("it has a `shortlist`, which CTranslate2 would share among a batch.")
    check_has_a_file(model.tokenizer)
    check_has_a_file(model.target_tokenizer)


def write_portable(model: "Translator", precision: Precision, folder: Path) -> dict[str, Any]:
    # It needs the format's extra.
    from zoo.tasks.translate.ctranslate2_model import quantize, specify

    described = {"tokenizer": write_checked_tokenizer(model.tokenizer, folder)}
    sources = targets = _vocabulary(model.tokenizer, folder, described["tokenizer"])
    if model.target_tokenizer is not model.tokenizer:
        own = write_checked_tokenizer(model.target_tokenizer, folder, "target_tokenizer")
        described["target_tokenizer"], targets = (
            own,
            _vocabulary(model.target_tokenizer, folder, own),
        )

    spec, target = specify(model), model.target_tokenizer
    spec.register_source_vocabulary(sources)
    spec.register_target_vocabulary(targets)
    spec.config.unk_token, spec.config.eos_token = (
        targets[target.unknown_id],
        targets[target.end_id],
    )
    spec.config.bos_token = targets[target.start_id]
    spec.config.decoder_start_token = targets[model.first_id]
    if precision == "int8":
        quantize(spec)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    _check(model, folder, sources, targets, precision)
    return described | {"writing": _writing(model, sources, targets), "signature": SIGNATURE}


def _vocabulary(tokenizer: Tokenizer, folder: Path, settings: dict[str, Any]) -> list[str]:
    """Return a distinct token for each id, spelt as the tokenizer's file spells it."""
    stored = [] if settings["only_cuts"] else list(open_tokenizer(folder, settings).vocabulary)
    tokens = [*stored, *tokenizer.vocabulary[len(stored) :]][: tokenizer.size]
    firsts = {token: number for number, token in reversed([*enumerate(tokens)])}
    return [
        token if firsts[token] == number else f" {number}" for number, token in enumerate(tokens)
    ]


def _writing(model: "Translator", sources: list[str], targets: list[str]) -> dict[str, Any]:
    """Return what `zoo_io.runtimes` needs besides the model to write as its SavedModel does."""
    source, target = model.tokenizer, model.target_tokenizer
    rules, conventions, keeper = (
        model.output_rules,
        model.options.conventions,
        model.placeholder_keeper,
    )
    never = {target.pad_id, *[target.start_id] * (not model.opens_target)} - {target.end_id}
    silent = {target.pad_id, target.start_id, *[target.unknown_id] * bool(conventions)}
    return {
        "prefix": model.options.prefix,
        "source_start": [sources[source.start_id]] * source.opens,
        "source_end": sources[source.end_id],
        "target_start": [] if rules.forced_id is None else [targets[rules.forced_id]],
        "never_written": [targets[number] for number in sorted(never)],
        "silent": [targets[number] for number in sorted(silent)],
        "no_repeat_ngram": rules.no_repeat_ngram,
        "min_length": rules.min_length,
        "tidies_spaces": bool(conventions and conventions.tidies_spaces),
        "placeholders": keeper and keeper.description(),
    }


def _check(
    model: "Translator", folder: Path, sources: list[str], targets: list[str], precision: Precision
) -> None:
    """Compare the log-probabilities of made-up targets, which no near tie can change."""
    import ctranslate2

    random, length = np.random.default_rng(0), min(model.max_length, 12)

    def made_up(tokenizer: Tokenizer) -> np.ndarray:
        plain = np.setdiff1d(np.arange(tokenizer.size), [tokenizer.pad_id, tokenizer.end_id])
        ids = random.choice(plain, (3, length - 1))
        return np.pad(ids, [(0, 0), (0, 1)], constant_values=tokenizer.end_id).astype(np.int32)

    source, target = made_up(model.tokenizer), made_up(model.target_tokenizer)
    logits = model.call_on_batch({"source": tf.constant(source), "target": tf.constant(target)})
    expected = tf.gather(tf.nn.log_softmax(logits), target, batch_dims=2).numpy()
    scored = ctranslate2.Translator(str(folder)).score_batch(
        [[sources[number] for number in row] for row in source],
        [[targets[number] for number in row[:-1]] for row in target],
    )
    # Log-probabilities share a large mean, which would hide an error in how they differ.
    found = np.array([row.log_probs for row in scored]) - expected.mean()
    check_close("score", found, expected - expected.mean(), precision)
