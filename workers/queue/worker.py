"""Runs tasks under leases. Embedded it is the whole thread pool; with Celery, messages call `drain`."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from store import tasks
from store.database import OUTAGES
from store.errors import StoreError
from store.rows import Record
from workers.context import AppContext
from workers.jobs import lifecycle, maintenance
from workers.models.errors import EXPLAINED
from workers.queue.registry import LANES, SCHEDULES
from workers.queue.task_context import Interrupted, TaskContext, current_job

log = logging.getLogger(__name__)

SWEEP_S = 1.0
MAX_CRASHES = 10  # in a row; single pages are given up long before


class Worker:
    def __init__(
        self,
        context: AppContext,
        lanes: Sequence[str],
        *,
        own_jobs_only: bool = False,
        runs_schedules: bool = False,
    ) -> None:
        """A command's worker takes only the command's own jobs, since it will not stay for others."""
        self._context = context
        self._lanes = lanes
        self._runs_schedules = runs_schedules
        self._id = f"{socket.gethostname()}/{os.getpid()}/{secrets.token_hex(2)}"
        self._job_ids: set[str] | None = set() if own_jobs_only else None
        self._state = threading.Condition()
        self._free = {lane: LANES[lane].threads for lane in lanes}
        self._missed: set[str] = set()  # lanes that were woken while all their threads were busy
        self._runs: dict[int, TaskContext] = {}
        self._stopping = threading.Event()
        self._sweeper = threading.Thread(
            target=self._sweep_until_stopped, name="goalcrawl-sweeper", daemon=True
        )

    @property
    def job_ids(self) -> set[str] | None:
        with self._state:
            return None if self._job_ids is None else set(self._job_ids)

    def start(self) -> None:
        self._report_alive()
        self._sweeper.start()
        if self._job_ids is None:
            log.info("Worker %s takes %s", self._id, ", ".join(self._lanes))

    def interrupt(self) -> None:
        """Take no more tasks, and have those that run given back for another worker."""
        with self._state:
            self._stopping.set()
            for run in self._runs.values():
                run.must_stop.set()

    def stop(self) -> None:
        self.interrupt()
        with self._state:
            self._state.wait_for(
                lambda: all(self._free[lane] == LANES[lane].threads for lane in self._lanes), 30
            )
        self._sweeper.join(5)
        if self._job_ids is None:
            with suppress(*OUTAGES, StoreError), self._context.database.connect() as db:
                tasks.report_gone(db, self._id)

    def wake(self, lane: str, job_id: str | None = None) -> None:
        with self._state:
            if job_id and self._job_ids is not None:
                self._job_ids.add(job_id)
        if lane in self._lanes and self._take_thread(lane):
            threading.Thread(target=self._work, args=[lane], name=f"goalcrawl-{lane}", daemon=True).start()

    def drain(self, lane: str) -> None:
        """Run the lane's tasks on this thread until none is left."""
        if lane in self._lanes and self._take_thread(lane):
            self._work(lane)

    def _take_thread(self, lane: str) -> bool:
        with self._state:
            if self._stopping.is_set() or not self._free[lane]:
                self._missed.add(lane)
                return False
            self._free[lane] -= 1
            return True

    def _work(self, lane: str) -> None:
        try:
            while not self._stopping.is_set() and (task := self._claim(lane)):
                self._run(task)
        except (*OUTAGES, StoreError) as error:
            log.warning(
                "Postgres is out of reach, so the task will run again: %s", str(error).partition("\n")[0]
            )
        finally:
            with self._state:
                self._free[lane] += 1
                was_missed = lane in self._missed
                self._missed.discard(lane)
                self._state.notify_all()
            if was_missed:
                self.wake(lane)

    def _claim(self, lane: str) -> Record | None:
        with self._context.database.connect() as db:
            return tasks.claim(db, lane, self.job_ids)

    def _run(self, task: Record) -> None:
        run = TaskContext(self._context, task)
        with self._state:
            self._runs[task.id] = run
        job_token = current_job.set(task.job_id)
        try:
            is_done = self._attempt(run)
        finally:
            current_job.reset(job_token)
            with self._state:
                self._runs.pop(task.id, None)
        with self._context.database.connect() as db:
            tasks.release(db, task, is_done=is_done)
        self._context.pulse.beat()

    def _attempt(self, run: TaskContext) -> bool:
        """Returns whether the task is over, for better or worse."""
        task = run.row
        try:
            if self._stopping.is_set():
                return False
            if task.crashes >= MAX_CRASHES:
                log.error(
                    "Gave up %s(%s), which ended its worker %d times", task.name, task.subject, task.crashes
                )
                code, message = (
                    "crashed",
                    "The job ended its worker each time. Check the workers' memory limit.",
                )
            else:
                import_module(f"workers.tasks.{task.name}").run(run)
                return True
        except Interrupted:
            return False
        except (*OUTAGES, StoreError):
            raise
        except EXPLAINED as error:
            code, message = error.code, error.message
        except Exception as error:  # a fault of ours must end the job, and not the worker
            if task.job_id and not lifecycle.exists(self._context, task.job_id):  # `forget` took it meanwhile
                return True
            log.exception("%s(%s) failed", task.name, task.subject)
            code, message = (
                "internal",
                f"An unexpected error ended the job ({error!r:.200}). Please report it.",
            )
        if task.job_id:
            lifecycle.fail(self._context, task.job_id, code, message)
        return True

    def _sweep_until_stopped(self) -> None:
        """Lost messages, dead workers' tasks and due schedules are all found here."""
        next_chores = 0.0
        while not self._stopping.is_set():
            try:
                if self.job_ids != set():
                    self._sweep()
                if self._runs_schedules:
                    maintenance.start_what_is_due(self._context)
                if self._job_ids is None and time.monotonic() >= next_chores:
                    next_chores = time.monotonic() + maintenance.INTERVAL_S
                    threading.Thread(target=maintenance.tidy, args=[self._context], daemon=True).start()
            except (*OUTAGES, StoreError) as error:
                log.warning("Postgres is out of reach: %s", str(error).partition("\n")[0])
            except Exception:  # without the sweeper, every lease would lapse
                log.exception("The sweep failed")
            self._stopping.wait(SWEEP_S)

    def _sweep(self) -> None:
        self._report_alive()
        with self._state:
            runs, job_ids = list(self._runs.values()), self.job_ids
        with self._context.database.connect() as db:
            kept = tasks.renew(db, [run.row for run in runs]) if runs else set()
            waiting = tasks.waiting_lanes(db, self._lanes, job_ids)
            if job_ids and not tasks.depths(db, job_ids):
                self._forget(job_ids)
        for run in runs:
            if run.row.lease not in kept:
                run.must_stop.set()
        for lane in waiting:
            self.wake(lane)

    def _forget(self, job_ids: set[str]) -> None:
        with self._state:
            if self._job_ids == job_ids:
                self._job_ids.clear()

    def _report_alive(self) -> None:
        if self._job_ids is None:
            with self._context.database.connect() as db:
                tasks.report_alive(db, self._id, [*self._lanes, *[SCHEDULES] * self._runs_schedules])
