"""Queues and their lanes. Each lane has threads of its own, so a goal never waits behind a batch."""

from dataclasses import dataclass
from typing import Literal

Queue = Literal["crawl", "rank"]
QUEUES: tuple[Queue, ...] = ("crawl", "rank")

SCHEDULES = "schedules"  # not a lane of tasks: a worker that lists it starts what is due


@dataclass(frozen=True, slots=True)
class Lane:
    queue: Queue
    threads: int


LANES = {
    "crawl": Lane("crawl", 12),
    "crawl-batch": Lane("crawl", 4),
    "errand": Lane("crawl", 4),  # tasks that wait for other jobs, so never in the lanes that those need
    "search": Lane("crawl", 8),
    "search-read": Lane("crawl", 8),  # waits for fetches, while errands wait for it
    "rank": Lane("rank", 2),
    "rank-batch": Lane("rank", 1),
}
URGENT_LANES = ("crawl", "rank")


@dataclass(frozen=True, slots=True)
class TaskKind:
    lane: str
    priority: int = 0  # lower goes first


# Each is the function `run` in the module of that name in workers.tasks.
TASKS = {
    "recall": TaskKind("rank"),
    "crawl": TaskKind("crawl"),
    "rank": TaskKind("rank"),
    "query": TaskKind("rank"),
    "index": TaskKind("crawl-batch"),
    "catalog": TaskKind("rank-batch"),
    "embed": TaskKind("rank-batch", priority=1),
    "watch": TaskKind("errand"),
    "search": TaskKind("search"),
    "rank_hits": TaskKind("rank"),
    "read_hits": TaskKind("search-read"),
    "research": TaskKind("errand"),
}


def lanes_of(queues: tuple[Queue, ...]) -> list[str]:
    return [name for name, lane in LANES.items() if lane.queue in queues]
