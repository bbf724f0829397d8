"""One HTML file that opens offline."""

from savedmodels.report.page import Section, render_report

__all__ = ["Section", "render_report"]
