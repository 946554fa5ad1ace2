"""Runs the user's own git, npm or cargo, within limits of time and size."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crawler.errors import Cancelled, CrawlError, Unavailable

TIMEOUT_S = 240
_POLL_S = 0.25


@dataclass(frozen=True, slots=True)
class Output:
    succeeded: bool
    text: str
    errors: str

    @property
    def reason(self) -> str:
        """The program's own words, on one line."""
        return " ".join("".join(c if c.isprintable() else " " for c in self.errors).split())[:300]


def run(
    command: Sequence[str],
    folder: Path,
    *,
    max_bytes: int,
    is_cancelled: Callable[[], bool],
    environment: Mapping[str, str] | None = None,
) -> Output:
    """Run a program in `folder`, and stop it if that grows by more than `max_bytes`."""
    name = command[0]
    if not shutil.which(name):
        raise CrawlError("program_missing", f"This source needs {name}, which is not on PATH. Install it.")
    deadline, most = time.monotonic() + TIMEOUT_S, _size(folder) + max_bytes
    with tempfile.TemporaryFile() as text, tempfile.TemporaryFile() as errors:
        # In a session of its own it has no terminal to ask for a password on, and ends with its children.
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=text,
            stderr=errors,
            start_new_session=True,
        )
        try:
            while not _has_ended(process):
                if is_cancelled():
                    raise Cancelled
                if time.monotonic() > deadline:
                    raise Unavailable(
                        "timeout", f"{name} did not finish in {TIMEOUT_S} s. Check the network."
                    )
                if _size(folder) > most:
                    raise CrawlError(
                        "too_large",
                        f"{name} was stopped after {max_bytes >> 20:,} MB, the most that is downloaded.",
                    )
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        text.seek(0)
        errors.seek(0)
        return Output(
            process.returncode == 0, os.fsdecode(text.read()), errors.read(1 << 16).decode(errors="replace")
        )


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(_POLL_S)
    return process.returncode is not None


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # the program renames its temporary files
                total += os.lstat(os.path.join(parent, name)).st_size  # noqa: PTH118
    return total
