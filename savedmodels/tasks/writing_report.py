"""The part of the report that translators and parsers share."""

from pathlib import Path

from savedmodels.report.task_report import AttentionView, TaskReport
from savedmodels.systems import TestSet
from savedmodels.tasks import length_chart


class WritingReport(TaskReport):
    """Scores by sentence length, the examples, and the decoder's attention to the source."""

    validation_note = ", greedy"

    def __init__(self) -> None:
        super().__init__(Path(__file__).with_name("by_length.html"), length_chart)

    def attention_view(self, test: TestSet) -> AttentionView:
        examples = [(line + 1, test.sources[line]) for line in test.attention_lines()]
        read = "sources" if len(test.columns) > 1 else "text"
        return AttentionView("cross", f"{read} (columns) as it wrote each token (rows)", examples)
