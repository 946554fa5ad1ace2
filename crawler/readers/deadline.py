"""Lets a caller stop a reader. It runs on a thread that cannot be killed, so its loops check the time."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from crawler.errors import CrawlError, Skipped
from crawler.readers.limits import MAX_READ_CPU_S


@dataclass(frozen=True, slots=True)
class _Limit:
    url: str
    deadline: float  # the caller's, by time.monotonic
    cpu_deadline: float  # by time.thread_time, so that a busy machine refuses no more pages than an idle one
    earliest: float  # neither can pass before this, by time.monotonic


_LIMIT: ContextVar[_Limit | None] = ContextVar("read_limit", default=None)


@contextmanager
def time_limit(url: str, deadline: float | None) -> Iterator[None]:
    deadline = math.inf if deadline is None else deadline
    earliest = min(deadline, time.monotonic() + MAX_READ_CPU_S)
    token = _LIMIT.set(_Limit(url, deadline, time.thread_time() + MAX_READ_CPU_S, earliest))
    try:
        check_time()
        yield
    finally:
        _LIMIT.reset(token)


def check_time() -> None:
    """Raises once the time of the enclosing `time_limit` is up. Cheap enough to call for every block."""
    limit = _LIMIT.get()
    if limit is None or time.monotonic() < limit.earliest:
        return
    if time.monotonic() >= limit.deadline:
        message = "The time ran out while the page was being read. Allow the job more seconds."
        raise CrawlError("read_timeout", message, limit.url)
    if time.thread_time() >= limit.cpu_deadline:
        raise too_slow(limit.url)


def seconds_left() -> float:
    """Until the caller's deadline, for work that waits and so cannot check."""
    limit = _LIMIT.get()
    return math.inf if limit is None else max(0, limit.deadline - time.monotonic())


def too_slow(url: str) -> Skipped:
    message = (
        f"Reading the page takes more than {MAX_READ_CPU_S} CPU-seconds. Look for a smaller version of it."
    )
    return Skipped("too_slow", message, url)
