import pytest

from fitgate.common.memo import Latest
from fitgate.common.parallel import in_background


def test_each_thread_keeps_its_last_answer_and_no_failure(monkeypatch):
    monkeypatch.setenv("FITGATE_THREADS", "2")
    latest = Latest()
    assert [latest.get("a", lambda: 1), latest.get("a", lambda: 2)] == [1, 1]
    assert in_background(lambda: latest.get("a", lambda: 3))() == 3
    with pytest.raises(ZeroDivisionError):
        latest.get("b", lambda: 1 / 0)
    assert [latest.get("b", lambda: 4), latest.get("a", lambda: 5)] == [4, 5]
