"""The one event loop on which all crawls of a process run, so that they share connections."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
# These bound the database connections of all crawls. The loop's own threads are left to DNS lookups.
_threads = ThreadPoolExecutor(8, "goalcrawl-io")


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on that loop and wait for it, from any other thread."""
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            _loop.set_default_executor(ThreadPoolExecutor(32, "goalcrawl-dns"))
            threading.Thread(target=_loop.run_forever, name="goalcrawl-loop", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, _loop).result()


async def in_thread(function: Callable[[*Ts], T], *arguments: *Ts) -> T:
    """Call a blocking function. A cancelled caller waits for its end, so that no write outlives a crawl."""
    context = copy_context()
    call = asyncio.wrap_future(_threads.submit(lambda: context.run(function, *arguments)))
    try:
        return await asyncio.shield(call)
    except asyncio.CancelledError:
        await asyncio.wait([call])
        raise
