"""A site as a folder of Markdown files."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from crawler.urls import page_key
from workers.models.errors import GoalcrawlError
from workers.models.results import StoredPage

_MAX_NAME_CHARS = 60  # a file's name may have 255 bytes
_MAX_FOLDERS = 12


def write_markdown_files(pages: Iterable[StoredPage], folder: Path) -> int:
    taken: set[str] = set()
    for page in pages:
        name = _path_of(page.url)
        if name.casefold() in taken:
            name += "-" + hashlib.sha256(page.url.encode()).hexdigest()[:8]
        taken.add(name.casefold())
        about = {"url": page.url, "title": page.title, "checked_at": page.checked_at.isoformat()}
        front_matter = "".join(
            f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in about.items()
        )
        path = folder / f"{name}.md"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"---\n{front_matter}---\n\n{page.markdown}", encoding="utf-8")
        except OSError as error:
            raise GoalcrawlError(
                "export_failed", f"Cannot write {path} ({error.strerror}). Choose another folder."
            ) from None
    return len(taken)


def _path_of(url: str) -> str:
    """A URL is the site's text, so no part of it may lead out of the folder."""
    *folders, name = (_safe(part) for part in page_key(url).partition("/")[2].split("/"))
    stem = re.sub(r"\.(?:x?html?|md)$", "", name) or "index"
    return "/".join([*(re.sub(r"\.md$", "_md", each) for each in folders[:_MAX_FOLDERS] if each), stem])


def _safe(part: str) -> str:
    return re.sub(r"[^\w.-]+|^\.+", "_", unquote(part))[:_MAX_NAME_CHARS]
