"""The probe as a candidate: what it will cost, and how many of the examples it can read."""

from typing import Any

from training.auto.measuring import EncoderCost
from training.auto.offers import PROBE, lack_time, rounded
from training.auto.schedule import Schedule

PROBES = "frozen encoders"

PROBE_SHARE = 0.2  # of the total, for embedding the training examples
SHORTER_LENGTHS = (1024, 512, 256, 128)  # at which texts are cut if there is no time to read more
FEWEST_PROBE_EXAMPLES = 500

EXPORT_COST = 2.5  # of writing, checking and loading an export, as a multiple of loading the model


def offer_probe(schedule: Schedule, source: str, cost: EncoderCost) -> None:
    """Embed every example if that fits. Otherwise cut long texts, and then take a sample."""
    if PROBE in schedule.record.entries:
        return
    corpus, examples, runs = schedule.job.corpus, schedule.examples, schedule.runs()
    exporting = runs * EXPORT_COST * cost.load_seconds
    others = runs * schedule.tested + (0 if corpus.folds else len(corpus.valid))
    fewest = examples if corpus.folds else min(examples, FEWEST_PROBE_EXAMPLES)
    for length in (None, *SHORTER_LENGTHS):
        seconds = schedule.left() - exporting - cost.reading(others, length)
        if (affordable := seconds / cost.reading(1, length)) >= 2 * fewest:
            break
    if affordable < fewest:
        needed = exporting + cost.reading(others + fewest, length)
        lack_time(schedule, PROBE, PROBES, needed, is_gap=True)
        return
    entry: dict[str, Any] = {"pretrained": source, "features": "probe"}
    share = PROBE_SHARE * schedule.clock.total / cost.reading(1, length)
    read = "every training example"
    if (count := max(min(affordable, share), fewest)) < examples:
        entry["probe_examples"] = rounded(count)
        read = f"{entry['probe_examples']:,} training examples, as time allowed"
    if length and max(cost.lengths) > length:
        entry["training"] = {"max_length": length}
        read += f", cut to {length} tokens"
    schedule.add(PROBE, entry, f"Embedded {read}, and fitted a linear head.")
