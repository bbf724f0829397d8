"""What a distilled model loses and gains against its teacher."""

from collections.abc import Mapping, Sequence

from savedmodels.metrics.base import Scale
from savedmodels.results import Comparison, Student
from savedmodels.stats.verdict import find_pair, loss_interval
from savedmodels.systems import Output


def students(
    teachers: Mapping[str, str],
    outputs: Mapping[str, Output],
    comparisons: Sequence[Comparison],
    scale: Scale,
    margin: float | None,
) -> list[Student]:
    """Set each student against its teacher on one test set, if both were scored.

    `teachers` is by student. With a `margin` of None, no loss is judged.
    """
    found = []
    for name, teacher in teachers.items():
        if (pair := find_pair(comparisons, name, teacher)) is None:
            continue
        own, other = outputs[name], outputs[teacher]
        sign = 1 if pair.a == name else -1
        least, most = loss_interval(pair, name, scale)
        within_margin = None
        if margin is not None and (most < margin or least > margin):
            within_margin = most < margin
        found.append(
            Student(
                model=name,
                teacher=teacher,
                test=pair.test,
                difference=sign * pair.difference,
                interval=pair.interval and sorted(sign * end for end in pair.interval),
                speed_ratio=_ratio(own.sentences_per_second, other.sentences_per_second),
                size_ratio=_ratio(own.megabytes, other.megabytes),
                within_margin=within_margin,
            )
        )
    return found


def _ratio(own: float | None, teachers: float | None) -> float | None:
    return own / teachers if own and teachers else None
