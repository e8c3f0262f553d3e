"""Work shared among the cores that this process may use."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from fitgate.errors import InputError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_WORKER = "fitgate-worker"
_BUSY: set[int] = set()
"""The threads that share work and are not waiting, each of which takes up a core."""
_IN_TURN = ContextVar("in_turn", default=False)
_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])
"""Where versions 2 and 1 of cgroups give a container's CPU time, and the period that it is for."""


def thread_count() -> int:
    """FITGATE_THREADS if set, else the cores left by affinity and container limits."""
    setting = os.environ.get("FITGATE_THREADS")
    if not setting:
        return _allowed_cores()
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"FITGATE_THREADS is '{setting}'. Set it to a whole number from 1.")
    return int(setting)


@cache
def _allowed_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _quota_cores(_CGROUP) or cores or 1)


def _quota_cores(cgroup: Path) -> int | None:
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no limit is written as `max`, or as -1
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


def in_background(work: Callable[[], Answer]) -> Callable[[], Answer]:
    """Starts `work` if there is a core to spare, and returns a call that waits for its answer."""
    if thread_count() == 1:
        return work
    answer: Future[Answer] = Future()

    def settle() -> None:
        try:
            answer.set_result(work())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return answer.result


@contextmanager
def in_turn() -> Iterator[None]:
    """Within this, `thread_map` shares out only what is `heavy`."""
    token = _IN_TURN.set(True)
    try:
        yield
    finally:
        _IN_TURN.reset(token)


def thread_map(
    work: Callable[[Item], Answer], items: Iterable[Item], *, heavy: bool = False
) -> list[Answer]:
    """`work` on each item, in order. A nested call stays on its thread.

    Work is `heavy` if it spends its time outside the interpreter even when the tables are short.
    """
    left = deque(items)
    answers: list[Answer] = []
    is_nested = threading.current_thread().name.startswith(_WORKER)
    may_share = not is_nested and (heavy or not _IN_TURN.get())
    # A core may come free after any item.
    while (threads := min(_free_cores() if may_share else 1, len(left))) <= 1:
        if not left:
            return answers
        answers.append(work(left.popleft()))
    pool = ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)
    try:
        return [*answers, *pool.map(partial(_taking_a_core, work), left)]
    finally:
        pool.shutdown(cancel_futures=True)


def _free_cores() -> int:
    """With this thread's own."""
    return max(1, thread_count() - len(_BUSY - {threading.get_ident()}))


def _taking_a_core(work: Callable[[Item], Answer], item: Item) -> Answer:
    _BUSY.add(threading.get_ident())
    try:
        return work(item)
    finally:
        _BUSY.discard(threading.get_ident())


@contextmanager
def offered(
    work: Callable[[Item], Answer], items: Iterable[Item]
) -> Iterator[list[Callable[[], Answer]]]:
    """One other thread works through the items, and shares out only what is `heavy`.

    Each call gives an item's answer, and does the work itself if that has not begun.
    """

    def beside(item: Item) -> Answer:
        with in_turn():
            return _taking_a_core(work, item)

    def collect(item: Item, future: Future[Answer]) -> Answer:
        if future.cancel():
            return work(item)
        _BUSY.discard(threading.get_ident())
        try:
            return future.result()
        finally:
            _BUSY.add(threading.get_ident())

    pool = ThreadPoolExecutor(1, thread_name_prefix="fitgate-beside")
    _BUSY.add(threading.get_ident())
    try:
        yield [partial(collect, item, pool.submit(beside, item)) for item in items]
    finally:
        _BUSY.discard(threading.get_ident())
        pool.shutdown(cancel_futures=True)
