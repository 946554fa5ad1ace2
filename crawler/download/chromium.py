"""Finds a Chromium, Chrome or Edge to render pages with."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from crawler.errors import CrawlError

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_MAC_APPS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS_FOLDERS = ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")
_WINDOWS_PROGRAMS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
# What `playwright install chromium` unpacks on each system.
_PLAYWRIGHT_PROGRAMS = (
    "chrome-linux*/chrome",
    "chrome-mac*/*.app/Contents/MacOS/*",
    "chrome-win*/chrome.exe",
)


def find_chromium(setting: str | None) -> str:
    """The browser's path, or an error that says what is missing."""
    path = next(filter(None, map(shutil.which, _candidates() if setting is None else [setting])), None)
    if setting == "":
        problem = "rendering is turned off (GOALCRAWL_BROWSER is empty)"
    elif find_spec("playwright") is None:
        problem = "Playwright is missing: install goalcrawl with its browser extra"
    elif path is None and setting:
        problem = f"GOALCRAWL_BROWSER is {setting!r}, which is not a program"
    elif path is None:
        problem = "no Chromium was found: install it or Chrome, or name it in GOALCRAWL_BROWSER"
    else:
        return path
    raise CrawlError("no_browser", f"The page needs JavaScript, and {problem}.")


def _candidates() -> Iterator[str]:
    """Commands on PATH, then the usual places of macOS and Windows, then Playwright's newest download."""
    yield from _COMMANDS
    for app in _MAC_APPS:
        for applications in ("/Applications", Path.home() / "Applications"):
            yield f"{applications}/{app}.app/Contents/MacOS/{app}"
    for program in _WINDOWS_PROGRAMS:
        yield from (str(Path(os.environ[name], program)) for name in _WINDOWS_FOLDERS if name in os.environ)
    default = platformdirs.user_cache_path("ms-playwright", appauthor=False, opinion=False)
    downloads = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or default).glob("chromium-*")
    for download in sorted(downloads, key=lambda path: (len(path.name), path.name), reverse=True):
        yield from (str(path) for pattern in _PLAYWRIGHT_PROGRAMS for path in download.glob(pattern))
