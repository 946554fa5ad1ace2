"""Each search provider's circuit breaker and rate limit, shared by all processes."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from crawler.api_client import Endpoint
from crawler.errors import CrawlError
from crawler.search.hits import Throttled
from store import providers
from store.database import Database
from workers.models.durations import in_words

T = TypeVar("T")

MAX_FAILURES = 3  # in a row
OPEN_FOR = timedelta(seconds=60)
BURST = 10  # requests that may go at once after a quiet time, so that a report's questions do not queue
LONGEST_PAUSE_S = 3600


class CircuitBreaker:
    def __init__(self, database: Database, endpoint: Endpoint, per_minute: float) -> None:
        self._database = database
        self._endpoint = endpoint
        self._interval = timedelta(minutes=1 / per_minute)

    def call(self, ask: Callable[[float], T], timeout_s: float) -> T:
        """`ask` is given the seconds left. A Retry-After is waited out if the timeout allows."""
        deadline = time.monotonic() + timeout_s
        while True:
            # Half the time is kept for the request, or our own queue would count as its failure.
            time.sleep(self._reserve(deadline - time.monotonic() - timeout_s / 2, timeout_s))
            try:
                answer = ask(deadline - time.monotonic())
            except CrawlError as error:
                self._record_failure(error)
                if not isinstance(error, Throttled):
                    raise
            else:
                with self._database.connect() as db:
                    providers.change(db, self._endpoint.identity, failures=0)
                return answer

    def _reserve(self, max_wait_s: float, timeout_s: float) -> float:
        """Reserve a request under the rate limit, and return the seconds until it may be sent."""
        name = self._endpoint.name
        with self._database.begin() as db:
            record = providers.lock(db, self._endpoint.identity)
            is_tripped = record.failures >= MAX_FAILURES
            if is_tripped and record.open_until > record.now:
                rest = in_words((max(record.open_until, record.paused_until) - record.now).total_seconds())
                message = (
                    f"{name} is left alone for {rest} after {record.failures} failures: {record.last_error}"
                )
                raise CrawlError("circuit_open", message)
            turn = max(record.now, record.paused_until, record.booked_until - (BURST - 1) * self._interval)
            wait_s: float = (turn - record.now).total_seconds()
            if wait_s > max_wait_s:
                reason = (
                    record.last_error if turn == record.paused_until else "See GOALCRAWL_SEARCHES_PER_MINUTE."
                )
                raise CrawlError("rate_limited", f"{name} may be asked again in {in_words(wait_s)}. {reason}")
            changes = {"booked_until": max(record.booked_until, turn) + self._interval}
            if is_tripped:  # half-open: this caller tries, and the others fail meanwhile
                changes["open_until"] = turn + timedelta(seconds=timeout_s)
            providers.change(db, record.name, **changes)
        return wait_s

    def _record_failure(self, error: CrawlError) -> None:
        with self._database.begin() as db:
            record = providers.lock(db, self._endpoint.identity)
            changes = {"failures": record.failures + 1, "open_until": record.now + OPEN_FOR}
            if isinstance(error, Throttled):
                asked_s = error.pause_s if error.pause_s and error.pause_s > 0 else 2**record.failures
                until = record.now + timedelta(seconds=min(asked_s, LONGEST_PAUSE_S))
                changes["paused_until"] = max(record.paused_until, until)
            providers.change(db, record.name, **changes, last_error=error.message)
