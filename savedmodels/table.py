"""The table of scores as text cells, for the terminal and the report alike."""

from collections.abc import Callable, Sequence

from savedmodels.metrics import LABELS
from savedmodels.results import Row


def score_table(rows: Sequence[Row], metric: str) -> tuple[list[str], list[list[str]]]:
    """Headings and cells for rows of one test set, best first. Empty columns are left out."""

    def score(name: str) -> Callable[[Row], str]:
        def cell(row: Row) -> str:
            if not (row.scores and row.intervals):
                return "failed" if name == metric else ""
            low, high = row.intervals[name]
            bounds = f" [{low:.1f}, {high:.1f}]" if name == metric else ""
            return f"{row.scores[name]:.1f}{bounds}"

        return cell

    def number(field: str, form: Callable[[float], str]) -> Callable[[Row], str]:
        return lambda row: "" if getattr(row, field) is None else form(getattr(row, field))

    several_seeds = len({row.seed for row in rows}) > 1
    columns: dict[str, Callable[[Row], str]] = {
        "Model": lambda row: row.model,
        "Seed": number("seed", lambda seed: str(seed) if several_seeds else ""),
        f"{LABELS[metric]} [95%]": score(metric),
        **{label: score(name) for name, label in LABELS.items() if name != metric},
        "Parameters": number("parameters", "{:,}".format),
        "MB": number("megabytes", "{:.1f}".format),
        "Training": number("train_seconds", duration),
        "Lines/s": number("sentences_per_second", "{:,.0f}".format),
    }
    ordered = sorted(rows, key=lambda row: -row.scores[metric] if row.scores else 1)
    filled = {name: cell for name, cell in columns.items() if any(map(cell, rows))}
    return list(filled), [[cell(row) for cell in filled.values()] for row in ordered]


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
