"""The warnings about what translators wrote."""

from collections.abc import Iterator, Mapping
from typing import Any

from savedmodels.systems import TestSet
from savedmodels.tasks.translate.faults import count_tokenised
from zoo_io.wording import joined, listed

TOKENISED_GAP = 0.5  # between the shares of outputs and of references that look tokenised


def output_warnings(test: TestSet, details: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Return the warnings about what translators wrote, given each model's `details`."""
    return [
        *_lost_placeholders(test, details),
        *_runaways(test, details),
        *_tokenised_differently(test, details),
    ]


def _lost_placeholders(test: TestSet, details: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    for name, found in details.items():
        if found.get("lost"):
            yield (
                f"{name} lost {found['lost']:,} of the {found['placeholders']:,} placeholders and "
                f"tags in {test.name}."
            )


def _runaways(test: TestSet, details: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    counts = []
    for name, found in details.items():
        if count := found.get("runaway"):
            first = listed("example", found["runaway_lines"][:3])
            counts.append(f"{name} has {count:,} ({'such as ' * (count > 3)}{first})")
    if counts:
        yield (
            f"There are runaway outputs among the {len(test.sources):,} examples of {test.name}: "
            f"{joined(counts)}. Such an output repeats itself, or runs far past its source and "
            "references."
        )


def _tokenised_differently(
    test: TestSet, details: Mapping[str, Mapping[str, Any]]
) -> Iterator[str]:
    counts = {name: found["tokenised"] for name, found in details.items() if "tokenised" in found}
    in_references = count_tokenised(test.references) if counts else 0
    gap = TOKENISED_GAP * len(test.references)
    if names := [name for name, count in counts.items() if count - in_references > gap]:
        yield (
            f"The output of {joined(names)} looks tokenised, but the references of {test.name} do "
            "not, which lowers BLEU and exact match. Detokenise the output, and score it again."
        )
    if names := [name for name, count in counts.items() if in_references - count > gap]:
        yield (
            f"The references of {test.name} look tokenised, but the output of {joined(names)} does "
            "not, which can lower BLEU and exact match. Score against untokenised references."
        )
