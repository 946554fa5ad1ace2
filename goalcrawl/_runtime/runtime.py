"""Where a client's jobs run: on its own threads, in another process, or on Celery workers."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from goalcrawl._runtime import background
from goalcrawl._runtime.worker_process import WorkerProcess
from goalcrawl.settings import Settings
from store import tasks
from store.database import OUTAGES
from store.errors import StoreError
from workers.context import AppContext
from workers.jobs import lifecycle, maintenance
from workers.models.errors import GoalcrawlError, translated
from workers.models.results import Result
from workers.queue.registry import LANES, QUEUES, Queue, lanes_of
from workers.queue.worker import Worker

if TYPE_CHECKING:
    from workers.celery_app import Broker

OnProgress = Callable[[Result], None]

GLANCE_S = 0.25
PATIENCE_S = 45  # for a worker to appear, or for Postgres to come back


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.context = AppContext(settings.for_workers(), self._wake)
        self._worker: Worker | None = None
        self._worker_process: WorkerProcess | None = None
        self._broker: Broker | None = None
        self._lock = threading.RLock()
        self._warming: threading.Thread | None = None
        self._detaching = threading.local()
        atexit.register(self.close)

    @property
    def is_distributed(self) -> bool:
        return self.settings.broker_url is not None

    @property
    def broker(self) -> "Broker":
        from workers.celery_app import Broker

        with self._lock:
            self._broker = self._broker or Broker(self.context.options.broker_url or "")
            return self._broker

    def start_worker(self, queues: tuple[Queue, ...] = QUEUES, *, runs_schedules: bool = True) -> Worker:
        """Take everyone's tasks from now on. Call it before any job is submitted."""
        with self._lock, self.explained():
            worker = Worker(self.context, lanes_of(queues), runs_schedules=runs_schedules)
            worker.start()
            self._worker = worker
            return worker

    def start_worker_process(self) -> None:
        """As `start_worker`, but the tasks and the models are a child process's."""
        with self._lock, self.explained():
            self.context.database.prepare()  # a store that cannot be used is told here, and not in its log
            self._worker_process = WorkerProcess(self.settings, self.context.pulse)

    def warm_up(self) -> threading.Thread:
        """Load the models beside whatever else starts. The first time, that downloads them."""
        with self._lock:
            if self._warming is None:
                self._warming = threading.Thread(target=self._load_models, daemon=True)
                self._warming.start()
            return self._warming

    @contextmanager
    def detached(self, detach: bool) -> Iterator[None]:
        """What this thread submits meanwhile is not for a worker that ends with the process."""
        self._detaching.is_on = detach and not self._has_standing_worker
        try:
            yield
        finally:
            was_on, self._detaching.is_on = self._detaching.is_on, False
        if was_on:
            self.ensure_worker()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            with translated():
                yield
        except OUTAGES as error:
            reason = str(getattr(error, "orig", error)).partition("\n")[0]
            raise GoalcrawlError(
                "store_unavailable", f"Postgres is out of reach ({reason}). Try again."
            ) from None

    def wait(self, job_id: str, seconds: float, on_progress: OnProgress | None = None) -> Result:
        """The job's result, or what there is of it when the time is up."""
        started = last_seen_well = time.monotonic()
        while True:
            left_s = started + seconds - time.monotonic()
            try:
                is_over = left_s <= 0 or lifecycle.wait(self.context, job_id, min(GLANCE_S, left_s))
                result = lifecycle.view(self.context, job_id)
            except (*OUTAGES, StoreError):
                if left_s <= 0 or time.monotonic() - last_seen_well > PATIENCE_S:
                    raise
                time.sleep(GLANCE_S)
                continue
            if result.progress is None:
                return result
            self.ensure_worker(job_id)
            if is_over:
                return result
            if on_progress:
                on_progress(result)
            if not result.progress.notice:
                last_seen_well = time.monotonic()
            elif seconds == float("inf") and time.monotonic() - last_seen_well > PATIENCE_S:
                raise GoalcrawlError("no_worker", f"Job {job_id} is waiting. {result.progress.notice}")

    def ensure_worker(self, job_id: str | None = None) -> None:
        """Embedded, work that nobody is there for starts the background worker."""
        worker = self._worker
        if self.is_distributed or self._has_standing_worker or (worker and job_id in (worker.job_ids or ())):
            return
        with self.context.database.connect() as db:
            if tasks.unserved_lanes(db, [job_id] if job_id else None):
                background.start(self.settings)

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._lock:
            worker, broker = self._worker, self._broker
        if self._worker_process:
            self._worker_process.stop()
        if self._warming:  # a model that is loading while the interpreter ends can crash it
            self._warming.join(5)
        if worker:
            worker.stop()
        self._worker = self._worker_process = self._broker = None
        if worker and (job_ids := worker.job_ids):
            with suppress(*OUTAGES, StoreError), self.context.database.connect() as db:
                if tasks.unserved_lanes(db, job_ids):
                    background.start(self.settings)
                maintenance.prune(self.context, only_if_overdue=True)
        if broker:
            broker.close()
        self.context.close()

    @property
    def _has_standing_worker(self) -> bool:
        return bool(self._worker_process or (self._worker and self._worker.job_ids is None))

    def _load_models(self) -> None:
        if self._worker_process:
            self._worker_process.is_warm.wait()
        else:
            self.context.ranker.warm_up()

    def _wake(self, lane: str, job_id: str | None) -> None:
        if self.is_distributed:
            self.broker.wake(lane)
        elif self._worker_process:
            self._worker_process.wake(lane)
        elif not getattr(self._detaching, "is_on", False):
            with self._lock:
                if self._worker is None:
                    self._worker = Worker(self.context, list(LANES), own_jobs_only=True)
                    self._worker.start()
                worker = self._worker
            worker.wake(lane, job_id)
