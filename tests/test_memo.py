import weakref

import numpy as np
import pytest

from fitgate.analysis.metrics.rows import Scored
from fitgate.common.memo import Latest, Memo
from fitgate.common.parallel import in_background
from fitgate.errors import Unjudgeable
from fitgate.stats.ratios import Sales


def test_each_thread_keeps_its_last_answer_and_no_failure(monkeypatch):
    monkeypatch.setenv("FITGATE_THREADS", "2")
    latest = Latest()
    assert [latest.get("a", lambda: 1), latest.get("a", lambda: 2)] == [1, 1]
    assert in_background(lambda: latest.get("a", lambda: 3))() == 3
    with pytest.raises(ZeroDivisionError):
        latest.get("b", lambda: 1 / 0)
    assert [latest.get("b", lambda: 4), latest.get("a", lambda: 5)] == [4, 5]


def test_a_remembered_refusal_keeps_none_of_its_work_in_memory():
    memo, held = Memo(), []

    def refuse():
        column = np.zeros(3)
        held.append(weakref.ref(column))
        raise Unjudgeable("free text")

    for _ in range(2):
        with pytest.raises(Unjudgeable, match="free text"):
            memo.get("notes", refuse)
    assert [each() for each in held] == [None]


def test_rows_that_remember_their_answers_are_freed_at_once():
    prices, estimates = np.array([4.0, 1, 2]), np.array([2.0, 1, 4])
    rows, sales = Scored(prices, estimates).ordered, Sales(prices, estimates)
    assert rows.ordered is rows
    assert sales.statistic("median_ratio") == 1
    held = [weakref.ref(rows), weakref.ref(sales)]
    del rows, sales
    assert [each() for each in held] == [None, None]
