"""The one background worker of embedded mode. It takes what commands leave, and ends when idle."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from goalcrawl.settings import Settings
from store import tasks
from store.database import OUTAGES

IDLE_S = 10
_START_S = 10  # in which a new worker reports for work
_MODULE_IN_0_1 = "goalcrawl._background"  # a worker of that release may still run after an upgrade


def start(settings: Settings) -> None:
    home = settings.home
    if any(time.time() - process.create_time() < _START_S for process in _processes(home)):
        return
    home.mkdir(parents=True, exist_ok=True)
    with (home / "worker.log").open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(home)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    # The worker is listed from this moment, so that `db stop` finds it even while it starts.
    (home / f"worker-{process.pid}.pid").touch()
    assert process.stdin
    with process.stdin:  # a pipe, since settings hold secrets
        pickle.dump(settings, process.stdin)
    threading.Thread(target=process.wait, daemon=True).start()


def stop(home: Path) -> bool:
    """Returns whether there was one. Its tasks stay queued."""
    running = _processes(home)
    for process in running:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + 20
    while (left := _processes(home)) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in left:
        with suppress(psutil.Error):
            process.kill()
    return bool(running)


def _processes(home: Path) -> list[psutil.Process]:
    found = []
    for marker in home.glob("worker-*.pid"):
        with suppress(psutil.Error, ValueError):
            process = psutil.Process(int(marker.stem.removeprefix("worker-")))
            if process.cmdline()[-2:] in ([__name__, str(home)], [_MODULE_IN_0_1, str(home)]):
                found.append(process)
                continue
        marker.unlink(missing_ok=True)
    return found


def _main() -> None:
    from goalcrawl._runtime.runtime import Runtime

    settings: Settings = pickle.load(sys.stdin.buffer)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    runtime = Runtime(settings)

    def has_work() -> bool:
        with runtime.context.database.connect() as db:
            return bool(tasks.depths(db))

    with suppress(Timeout), FileLock(settings.home / "worker.lock", timeout=IDLE_S):
        # Work may arrive just as the worker reports itself gone, so it looks once more after that.
        while not stopping.is_set() and has_work():
            worker = runtime.start_worker(runs_schedules=False)
            busy_at = time.monotonic()
            while not stopping.wait(0.5) and time.monotonic() - busy_at < IDLE_S:
                with suppress(*OUTAGES):
                    busy_at = time.monotonic() if has_work() else busy_at
            worker.stop()
    runtime.close()
    (settings.home / f"worker-{os.getpid()}.pid").unlink(missing_ok=True)


if __name__ == "__main__":
    _main()
