"""Table options that settle how a file is read."""

from fitgate.options import Names, Options


class ReadOptions(Options):
    nulls: Names | None = None
    """The spellings that mean "no value" in a text file, besides an empty cell."""
