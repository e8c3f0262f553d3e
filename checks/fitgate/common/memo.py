"""Answers that are worked out once, even when several threads ask at the same time."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from fitgate.errors import FitgateError

Answer = TypeVar("Answer")


class Latest(threading.local):
    """Each thread's last answer, for what is too large to keep but is asked for again at once."""

    _key: Hashable = None
    _answer: Any = None

    def get(self, key: Hashable, work: Callable[[], Answer]) -> Answer:
        if self._key != key:
            self._key = self._answer = None  # freed before the next is made
            self._answer = work()
            self._key = key
        return self._answer


class Memo:
    def __init__(self) -> None:
        self._answers: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.RLock] = {}

    def __contains__(self, key: Hashable) -> bool:
        """Whether an answer is at hand. A refusal is none."""
        return key in self._answers and not isinstance(self._answers[key], FitgateError)

    def get(
        self,
        key: Hashable,
        work: Callable[[], Answer],
        keep: Callable[[Answer], bool] = lambda _: True,
    ) -> Answer:
        """The remembered answer or refusal for `key`, else the outcome of `work`."""
        with self._locks.setdefault(key, threading.RLock()):
            if key not in self._answers:
                try:
                    answer = work()
                except FitgateError as error:
                    # Its traceback would keep every column that the work had read.
                    self._answers[key] = error.with_traceback(None)
                else:
                    if not keep(answer):
                        return answer
                    self._answers[key] = answer
        if isinstance(self._answers[key], FitgateError):
            raise self._answers[key]
        return self._answers[key]
