"""Lists and amounts as they are written within a message."""

from collections.abc import Sequence


def listed(noun: str, things: Sequence[object], most: int = 8) -> str:
    """Write a noun and the things that it names, as in `rows 3, 5 and 20 more`."""
    more = f" and {len(things) - most:,} more" if len(things) > most else ""
    return f"{noun}{'s' * (len(things) > 1)} {', '.join(map(str, things[:most]))}{more}"


def counted(amount: float, plural: str) -> str:
    """Write an amount with its unit, as in `1 step` and `1,200 steps`."""
    return f"{amount:,.12g} {plural.removesuffix('s') if amount == 1 else plural}"


def joined(names: Sequence[str]) -> str:
    """Write names as in `a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
