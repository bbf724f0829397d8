"""Students against their teachers, as a table for the report and as sentences for the terminal."""

from savedmodels.metrics.base import Metric
from savedmodels.report.table import Cells, places
from savedmodels.results import Results, Student
from savedmodels.stats.figures import spelt_difference


def student_table(results: Results, test: str, metric: Metric) -> Cells:
    headings = ["Model", "Teacher", f"{metric.label} change [95%]", "Speed", "Size", "Its loss"]
    return headings, [
        [
            student.model,
            student.teacher,
            _change(student, results, metric),
            _times(student.speed_ratio),
            _times(student.size_ratio),
            _against_margin(student, results),
        ]
        for student in results.students
        if student.test == test
    ]


def student_sentences(results: Results, test: str, metric: Metric) -> list[str]:
    _, lines = student_table(results, test, metric)
    return [
        f"{name} against its teacher {teacher}: {change} in {metric.in_words}"
        + f", at {speed} the speed and {size} the size" * bool(speed and size)
        + f". Its loss {reading}."
        for name, teacher, change, speed, size, reading in lines
    ]


def _change(student: Student, results: Results, metric: Metric) -> str:
    return spelt_difference(student.difference, student.interval, places(results.rows, metric))


def _times(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:.2g}×" if ratio < 1 else f"{ratio:,.1f}×"


def _against_margin(student: Student, results: Results) -> str:
    margin = results.margin[student.test]
    if margin is None or student.interval is None:
        return "cannot be tested"
    place = {True: "is within", False: "is outside", None: "may be outside"}[student.within_margin]
    return f"{place} the margin of {margin:,.12g}"
