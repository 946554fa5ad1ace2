"""What tasks need, each part made on first use, and the one seam through which work is submitted."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import Connection, Select

from ranking.options import RankingOptions
from store import tasks
from store.database import Database
from store.hosts import PostgresHostSlots
from workers.options import WorkerOptions
from workers.queue.registry import TASKS

if TYPE_CHECKING:
    from crawler.web import Web
    from ranking.ranker import Ranker

T = TypeVar("T")

Wake = Callable[[str, str | None], None]  # a lane, and the job that has work in it


class Pulse:
    """Tells this process's waiters to look again at once. Other processes' news comes by polling."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._beats = 0

    def beat(self) -> None:
        with self._changed:
            self._beats += 1
            self._changed.notify_all()

    def until(self, look: Callable[[], T | None], timeout_s: float, poll_s: float = 0.025) -> T | None:
        """Look until there is something, or the time is up."""
        deadline = monotonic() + timeout_s
        while True:
            beats = self._beats
            if (found := look()) or (left_s := deadline - monotonic()) <= 0:
                return found
            with self._changed:
                if beats == self._beats:
                    self._changed.wait(min(poll_s, left_s))


@dataclass(slots=True)
class Transaction:
    db: Connection
    wakes: list[tuple[str, str | None]] = field(default_factory=list)

    def submit(self, name: str, subjects: str | Select[str], job_id: str | None) -> None:
        kind = TASKS[name]
        tasks.submit(self.db, name, subjects, kind.lane, kind.priority, job_id)
        self.wakes.append((kind.lane, job_id))


class AppContext:
    def __init__(self, options: WorkerOptions, wake: Wake) -> None:
        self.options = options
        self.wake = wake
        self.pulse = Pulse()
        self._made: dict[str, Any] = {}
        self._locks = {name: threading.Lock() for name in ("database", "web", "ranker", "storeless_web")}

    @property
    def database(self) -> Database:
        return self._once("database", self._open_database)

    @property
    def has_database(self) -> bool:
        return "database" in self._made

    @property
    def web(self) -> "Web":
        return self._once("web", lambda: self._open_web(PostgresHostSlots(self.database)))

    @property
    def storeless_web(self) -> "Web":
        return self._once("storeless_web", lambda: self._open_web(None))

    @property
    def ranker(self) -> "Ranker":
        return self._once("ranker", lambda: _shared_ranker(self.options.ranking))

    @property
    def embedders(self) -> list[str]:
        return list(filter(None, (self.options.ranking.embedder, self.options.ranking.multilingual_embedder)))

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self.database.begin() as db:
            transaction = Transaction(db)
            yield transaction
        # Any earlier, and a quick worker would look for rows that it cannot see yet.
        for lane, job_id in transaction.wakes:
            self.wake(lane, job_id)
        self.pulse.beat()

    def close(self) -> None:
        for name in ("storeless_web", "web", "database"):
            if name in self._made:
                self._made.pop(name).close()

    def _once(self, name: str, make: Callable[[], T]) -> T:
        with self._locks[name]:
            if name not in self._made:
                self._made[name] = make()
            made: T = self._made[name]
            return made

    def _open_database(self) -> Database:
        database = Database(self.options.database_url, self.options.home)
        database.prepare()
        return database

    def _open_web(self, turnstile: PostgresHostSlots | None) -> "Web":
        from crawler.web import Web

        return Web(self.options.crawler, turnstile)


@cache
def _shared_ranker(options: RankingOptions) -> "Ranker":
    from ranking.ranker import Ranker

    return Ranker(options)
