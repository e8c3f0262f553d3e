"""Ranking several candidates on the same rows of one suite."""

from fitgate.ranking.comparing import compare
from fitgate.ranking.records import Comparison

__all__ = ["Comparison", "compare"]
