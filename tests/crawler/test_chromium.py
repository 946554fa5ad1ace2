from pathlib import Path

import pytest

from crawler.download.chromium import find_chromium
from crawler.errors import CrawlError

IN_ORDER_OF_PREFERENCE = [
    "bin/chromium",
    "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "Program Files/Google/Chrome/Application/chrome.exe",
    "playwright/chromium-1200/chrome-mac-arm64/Chrome for Testing.app/Contents/MacOS/Chrome for Testing",
    "playwright/chromium-999/chrome-linux64/chrome",
]
INSTALLED_ON_A_MAC = [*map(str, Path("/Applications").glob("*.app/Contents/MacOS/*"))]


def test_a_browser_is_found_where_each_system_and_playwright_put_it(tmp_path, monkeypatch):
    folders = {
        "HOME": "",
        "PATH": "bin",
        "PROGRAMFILES": "Program Files",
        "PLAYWRIGHT_BROWSERS_PATH": "playwright",
    }
    for name, folder in folders.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    for program in reversed(IN_ORDER_OF_PREFERENCE):
        path = tmp_path / program
        path.parent.mkdir(parents=True)
        path.touch(0o755)
        assert find_chromium(None) in (str(path), *INSTALLED_ON_A_MAC)


def test_a_wrong_setting_is_named(tmp_path):
    with pytest.raises(CrawlError, match=r"GOALCRAWL_BROWSER is .*nowhere"):
        find_chromium(str(tmp_path / "nowhere"))
