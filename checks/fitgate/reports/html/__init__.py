"""The full report: one HTML file that needs no network."""

from fitgate.reports.html.page import to_html

__all__ = ["to_html"]
