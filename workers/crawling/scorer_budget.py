"""What one job has spent on a remote scorer, and the answers that need not be bought again."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from store import decisions, jobs
from store.database import Database
from workers.models.results import Decisions, Problem


class Spending(Decisions):
    """`usd` includes the most that the requests under way could cost."""

    failures: int = 0
    stopped: Problem | None = None


class ScorerBudget:
    """For a run without a store."""

    def __init__(self) -> None:
        self._spending = Spending()
        self._lock = threading.Lock()
        self._chances: dict[str, float] = {}

    @contextmanager
    def opened(self) -> Iterator[Spending]:
        """The caller has it alone, and may change it."""
        with self._lock:
            yield self._spending

    def recall(self, keys: Sequence[str]) -> dict[str, float]:
        return {key: self._chances[key] for key in keys if key in self._chances}

    def keep(self, chances: Mapping[str, float]) -> None:
        self._chances.update(chances)


class PostgresScorerBudget(ScorerBudget):
    def __init__(self, database: Database, job_id: str) -> None:
        self._database = database
        self._job_id = job_id

    @contextmanager
    def opened(self) -> Iterator[Spending]:
        with self._database.begin() as db:
            spending = Spending.model_validate(decisions.lock_spending(db, self._job_id) or {})
            yield spending
            jobs.change(db, self._job_id, {"spending": spending.model_dump()})

    def recall(self, keys: Sequence[str]) -> dict[str, float]:
        with self._database.connect() as db:
            return decisions.recall(db, keys)

    def keep(self, chances: Mapping[str, float]) -> None:
        with self._database.connect() as db:
            decisions.keep(db, chances)
