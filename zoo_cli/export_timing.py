"""What a lower precision or XLA measures on this machine, since that depends on the processor."""

import logging
import tempfile
from pathlib import Path

from savedmodels.runtime.measuring import Cost, measure
from savedmodels.stats.advice import ALIKE
from zoo.engine.exporting import check_holds
from zoo.engine.task import Task
from zoo.export.portable import made_up_texts
from zoo_io.errors import InputError
from zoo_io.exports.folder import read_description
from zoo_io.exports.formats import FORMATS, SAVEDMODEL, format_of

TEXTS, TOKENS = 32, 16  # of each made-up text

log = logging.getLogger(__name__)


def compare_with_float32(model: Task, export: Path) -> None:
    """Time the export beside a plain one of its format, if it reads text, and name the faster."""
    description = read_description(export)
    inputs, name = description["signature"]["inputs"], format_of(description)
    tokenizer = model.parts().get("tokenizer")
    if tokenizer is None or description.get("sources") or description.get("record"):
        return
    texts = made_up_texts(tokenizer, TEXTS, TOKENS)
    columns = [texts if form["dtype"] == "string" else [""] * TEXTS for form in inputs.values()]
    log.info(f"Timing it beside float32, on {TEXTS} made-up texts. Ctrl-C keeps the export.")
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder, name)
        plain = measure(Path(folder), columns)
    chosen = description["precision"] + " with XLA" * description["xla"]
    costs = {chosen: measure(export, columns), "float32": plain}
    for form, cost in costs.items():
        log.info(
            f"  {form}: {cost.per_second:,.0f} a second, {cost.latency_ms:,.1f} ms for one; the "
            f"first {TEXTS} take {_first_answers(cost):.1f} s with start-up"
        )
    log.info(" ".join(filter(None, [verdict(chosen, costs[chosen], plain), _other(model, name)])))


def _first_answers(cost: Cost) -> float:
    return cost.start_seconds + cost.first_pass_seconds


def verdict(chosen: str, own: Cost, plain: Cost) -> str:
    speed = own.per_second / plain.per_second
    if speed > ALIKE:
        words = f"Here {chosen} is {speed:.1f}× as fast as float32 on batches"
        delay = _first_answers(own) - _first_answers(plain)
        return words + f", after {delay:.0f} s more of start-up." if delay > 1 else f"{words}."
    words = "Here float32 is " + (f"{1 / speed:.1f}× as fast" if 1 / speed > ALIKE else "as fast")
    single = plain.latency_ms / own.latency_ms
    gain = f", but {chosen} is {single:.1f}× as fast on one text" * (single > ALIKE)
    return f"{words} on batches{gain}."


def _other(model: Task, name: str) -> str | None:
    if name != SAVEDMODEL or not (faster := next(iter(model.PORTABLE_FORMATS), None)):
        return None
    try:
        check_holds(faster, model)
    except InputError:
        return None
    return f"{FORMATS[faster].title} starts sooner than either: try --format {faster}."
