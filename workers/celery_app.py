"""Celery on Redis. A message names a lane with work in it; Postgres says what the work is."""

import logging
import time
from collections.abc import Sequence

from celery import Celery, signals
from kombu.exceptions import OperationalError
from redis import RedisError

from workers.models.errors import GoalcrawlError
from workers.queue.registry import LANES, Queue, lanes_of
from workers.queue.worker import Worker

log = logging.getLogger(__name__)

_TASK = "goalcrawl.drain"
_REST_S = 10


class Broker:
    def __init__(self, url: str) -> None:
        self.app = Celery("goalcrawl", broker=url, set_as_current=False)
        self.app.conf.update(
            task_ignore_result=True,
            # A message is acknowledged at once: leases, not redelivery, bring back a dead worker's task.
            worker_prefetch_multiplier=1,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            worker_enable_remote_control=False,
            task_publish_retry=False,
            broker_connection_timeout=2,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0},
        )
        self._resting_until = 0.0

    def wake(self, lane: str, job_id: str | None = None) -> None:
        """A lost message costs a second, since every worker also sweeps Postgres."""
        if time.monotonic() < self._resting_until:
            return
        try:
            self.app.send_task(_TASK, [lane], queue=LANES[lane].queue, expires=60)
        except (OperationalError, RedisError) as error:
            self._resting_until = time.monotonic() + _REST_S
            log.warning("Redis is out of reach, so workers find their work more slowly: %s", error)

    def check(self) -> None:
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except (OperationalError, RedisError) as error:
            message = f"Redis is out of reach ({error}). Start it, or mend GOALCRAWL_BROKER_URL."
            raise GoalcrawlError("broker_unavailable", message) from None

    def consume(self, worker: Worker, queues: Sequence[Queue]) -> None:
        """Be a Celery worker until a signal ends the process."""

        @self.app.task(name=_TASK, shared=False)  # type: ignore[untyped-decorator]
        def drain(lane: str) -> None:
            worker.drain(lane)

        signals.worker_shutting_down.connect(lambda **_: worker.interrupt(), weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # ours is set up already
        # Threads share one event loop, one host gate and one copy of each model. One more than the lanes
        # can use stays free to answer messages.
        threads = sum(LANES[lane].threads for lane in lanes_of(tuple(queues))) + 1
        flags = {f"without_{feature}": True for feature in ("mingle", "gossip", "heartbeat")}
        self.app.Worker(queues=list(queues), pool="threads", concurrency=threads, quiet=True, **flags).start()

    def close(self) -> None:
        self.app.close()
