"""One limit for each host, however many crawls want it: connections, Crawl-delay and Retry-After."""

import asyncio
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Protocol
from weakref import WeakValueDictionary

_LONGEST_NAP_S = 1.0
_BATCH_COURTESY_S = 0.03


class HostSlots(Protocol):
    """The part of the limit that processes share. It is called from one thread."""

    def enter(self, ticket: object, host: str, slots: int, delay_s: float) -> float:
        """Take a slot and return 0, or return the seconds after which to ask again."""

    def leave(self, ticket: object) -> None:
        """Give back the ticket's slot, if it has one."""

    def pause(self, host: str, seconds: float) -> None: ...

    def close(self) -> None: ...


class LocalHostSlots:
    """Serves a process that has no database, where the gate's own count of connections is enough."""

    def __init__(self) -> None:
        self._next_turn: dict[str, float] = {}

    def enter(self, ticket: object, host: str, slots: int, delay_s: float) -> float:
        wait_s = self._next_turn.pop(host, 0) - time.monotonic()
        if wait_s > 0 or delay_s:
            self.pause(host, wait_s if wait_s > 0 else delay_s)
        return max(wait_s, 0)

    def leave(self, ticket: object) -> None:
        pass

    def pause(self, host: str, seconds: float) -> None:
        self._next_turn[host] = max(self._next_turn.get(host, 0), time.monotonic() + seconds)

    def close(self) -> None:
        self._next_turn.clear()


class HostLimiter:
    def __init__(self, connections: int, turnstile: HostSlots | None = None) -> None:
        self._connections = connections
        self._turnstile = turnstile or LocalHostSlots()
        self._queues: WeakValueDictionary[tuple[str, int], asyncio.Semaphore] = WeakValueDictionary()
        # One thread keeps calls in order, so even a cancelled `enter` is followed by its `leave`.
        self._clerk = ThreadPoolExecutor(1, thread_name_prefix="goalcrawl-gate")

    @asynccontextmanager
    async def turn(self, host: str, delay_s: float, *, is_batch: bool) -> AsyncIterator[None]:
        """Wait for a turn at the host. Batches leave one connection free, and let goals go first."""
        slots = max(self._connections - is_batch, 1)
        ticket = object()
        async with AsyncExitStack() as held:
            for size in sorted({slots, self._connections}):
                await held.enter_async_context(self._queues.setdefault((host, size), asyncio.Semaphore(size)))
            held.callback(self._clerk.submit, self._turnstile.leave, ticket)
            while wait_s := await asyncio.wrap_future(
                self._clerk.submit(self._turnstile.enter, ticket, host, slots, delay_s)
            ):
                await asyncio.sleep(min(wait_s, _LONGEST_NAP_S) + is_batch * _BATCH_COURTESY_S)
            yield

    async def pause(self, host: str, seconds: float) -> None:
        await asyncio.wrap_future(self._clerk.submit(self._turnstile.pause, host, seconds))

    def close(self) -> None:
        self._clerk.shutdown()
        self._turnstile.close()
