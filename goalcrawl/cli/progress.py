"""Live progress on a terminal. A pipe gets only what needs the user: a job that no worker takes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from goalcrawl.cli.output import warn

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from workers.models.results import Result


@contextmanager
def live_progress() -> Iterator[Callable[["Result"], None]]:
    display = _Display()
    try:
        yield display.update
    finally:
        display.close()


class _Display:
    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._rows: dict[str, TaskID] = {}
        self._notices: set[str] = set()

    def update(self, result: "Result") -> None:
        if result.progress and result.progress.notice and result.progress.notice not in self._notices:
            self._notices.add(result.progress.notice)
            warn(result.progress.notice)
        if sys.stderr.isatty():
            bars = self._bars = self._bars or _start_bars()
            if result.id not in self._rows:
                self._rows[result.id] = bars.add_task(result.site or result.kind, total=None, detail="")
            done, total, detail = _state(result)
            bars.update(self._rows[result.id], completed=done, total=total, detail=detail)

    def close(self) -> None:
        if self._bars:
            self._bars.stop()


def _start_bars() -> "Progress":
    """Started by the first update, so that it does not draw over the bars of a model's download."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    name, detail = (
        TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[detail]}")
    )
    bars = Progress(
        SpinnerColumn(), name, BarColumn(20), detail, console=Console(stderr=True), transient=True
    )
    bars.start()
    return bars


def _state(result: "Result") -> tuple[int, int | None, str]:
    pages, progress = result.stats.pages_read, result.progress
    if progress is None:
        return 1, 1, f"{pages:,} pages"
    if result.kind != "index":
        return pages, None, f"{pages} pages, {result.stats.seconds:.0f} s"
    if progress.pages_unembedded:
        return (
            pages - progress.pages_unembedded,
            pages,
            f"searchable; vectors to come for {progress.pages_unembedded:,} pages",
        )
    backlog = f"{progress.pages_waiting:,} to read, {progress.pages_unranked:,} to rank"
    rate = pages / max(result.stats.seconds, 0.1)
    detail = f"{pages:,} pages, {rate:.0f}/s, {backlog}"
    return pages, pages + progress.pages_waiting + 1, detail
