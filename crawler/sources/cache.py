"""Downloaded repositories and packages, on the worker's disk. Deleting them loses nothing."""

import hashlib
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

KEEP_S = 30 * 86_400


@contextmanager
def cache_folder(root: Path, *key: str) -> Iterator[Path]:
    """The folder for a key, locked against other threads and processes."""
    folder = root / hashlib.sha256("\n".join(key).encode()).hexdigest()[:24]
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not folder.exists():
        _drop_unused(root)
    folder.mkdir(exist_ok=True)
    folder.touch()
    with FileLock(folder / "lock"):
        yield folder


def _drop_unused(root: Path) -> None:
    for folder in root.iterdir():
        with suppress(OSError):  # another worker is dropping it too
            if folder.stat().st_mtime < time.time() - KEEP_S:
                shutil.rmtree(folder)
