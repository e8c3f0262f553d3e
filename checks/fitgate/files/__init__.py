"""Files and frames, opened as sources of Arrow columns."""

from fitgate.files.opening import is_typed, open_source
from fitgate.files.read_options import ReadOptions
from fitgate.files.source import Expected, Source, Unreadable

__all__ = ["Expected", "ReadOptions", "Source", "Unreadable", "is_typed", "open_source"]
