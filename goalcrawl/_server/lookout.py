"""Long polls. However many callers wait, one thread and one query look out for them all."""

import asyncio
from contextlib import suppress

from anyio import CapacityLimiter, to_thread

from store import jobs
from store.database import OUTAGES
from store.errors import StoreError
from workers.context import AppContext

_SHIFT_S = 0.5
_POLL_S = 0.05  # for jobs that end in other processes


class Lookout:
    def __init__(self, context: AppContext) -> None:
        self._context = context
        self._waiting: dict[asyncio.Event, str] = {}
        self._thread = CapacityLimiter(1)
        self._task: asyncio.Task[None] | None = None
        self.is_closing = False

    def close(self) -> None:
        """Let all who wait go, so that a server that stops can still tell them how far their jobs are."""
        self.is_closing = True
        for finished in self._waiting:
            finished.set()

    async def wait(self, job_id: str, seconds: float) -> None:
        """Returns when the job has finished or the time is up."""
        finished = asyncio.Event()
        self._waiting[finished] = job_id
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._keep_watch())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(finished.wait(), seconds)
        finally:
            self._waiting.pop(finished, None)

    async def _keep_watch(self) -> None:
        until = self._context.pulse.until
        while self._waiting:
            job_ids = await to_thread.run_sync(until, self._look, _SHIFT_S, _POLL_S, limiter=self._thread)
            for finished, job_id in list(self._waiting.items()):
                if job_id in (job_ids or ()):
                    del self._waiting[finished]
                    finished.set()

    def _look(self) -> set[str]:
        """An outage is told by the callers' own last look, if it lasts until then."""
        if job_ids := set(self._waiting.copy().values()):
            with suppress(*OUTAGES, StoreError), self._context.database.connect() as db:
                return job_ids - jobs.still_open(db, job_ids)
        return set()
