"""The one event loop on which all crawls of a process run, so that they share connections."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on that loop and wait for it, from any other thread."""
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            # These threads mostly wait for Postgres or for a verdict, so there are more than cores.
            _loop.set_default_executor(ThreadPoolExecutor(64, thread_name_prefix="goalcrawl-io"))
            threading.Thread(target=_loop.run_forever, name="goalcrawl-loop", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, _loop).result()
