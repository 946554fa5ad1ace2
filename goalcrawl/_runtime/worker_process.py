"""The workers of an embedded `serve`, in a child process. On its own threads they would hold up every call.

Each line on the child's stdin names a lane with work in it. Each line on its stdout is news for the server.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from goalcrawl.settings import Settings
from workers.context import Pulse

if TYPE_CHECKING:
    from goalcrawl._runtime.runtime import Runtime

log = logging.getLogger(__name__)

_NICENESS = 10  # a poll needs a millisecond of a core, and a job loses nothing by giving way
_RESTART_S = 1.0
_STOP_S = 40  # a worker takes up to 35 s to give its tasks back
_WARM, _BEAT = b"warm\n", b"beat\n"


class WorkerProcess:
    """Keeps one child running, and starts another if a page or the kernel kills it."""

    def __init__(self, settings: Settings, pulse: Pulse) -> None:
        self._settings, self._pulse = settings, pulse
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self.is_warm = threading.Event()
        self._start()
        threading.Thread(target=self._supervise, name="goalcrawl-supervisor", daemon=True).start()

    def wake(self, lane: str) -> None:
        # What a dead child misses, the next one's sweep finds.
        with self._lock, suppress(OSError):
            if not self._orders.closed:
                self._orders.write(f"{lane}\n".encode())

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            self._orders.close()
        self.is_warm.set()
        try:
            self._child.wait(_STOP_S)
        except subprocess.TimeoutExpired:
            self._child.kill()

    def _start(self) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self._child.stdin
        self._orders: IO[bytes] = self._child.stdin
        with suppress(OSError):
            pickle.dump(self._settings, self._orders)

    def _supervise(self) -> None:
        while True:
            assert self._child.stdout
            with self._child.stdout as news:
                for line in news:
                    if line == _WARM:
                        self.is_warm.set()
                    self._pulse.beat()
            status = self._child.wait()
            self._stopping.wait(_RESTART_S)
            with self._lock:
                if self._stopping.is_set():
                    return
                log.warning("The worker process ended with status %d, so another starts", status)
                self._orders.close()
                self._start()


class _RelayedPulse(Pulse):
    """Lets the server's long polls end as soon as their jobs do."""

    def beat(self) -> None:
        super().beat()
        _tell(_BEAT)


def _tell(news: bytes) -> None:
    with suppress(OSError):  # the server is gone, and the end of stdin will say so
        os.write(sys.stdout.fileno(), news)


def _tell_when_warm(runtime: "Runtime") -> None:
    runtime.warm_up().join()
    _tell(_WARM)


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the server too, which ends this in order
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform != "win32":
        os.nice(_NICENESS)
    from goalcrawl._logs import log_as_json
    from goalcrawl._runtime.runtime import Runtime

    log_as_json()
    runtime = Runtime(pickle.load(sys.stdin.buffer))
    runtime.context.pulse = _RelayedPulse()
    try:
        worker = runtime.start_worker()
        threading.Thread(target=_tell_when_warm, args=[runtime], daemon=True).start()
        for lane in sys.stdin.buffer:
            worker.wake(lane.decode().strip())
    finally:
        runtime.close()


if __name__ == "__main__":
    _main()
