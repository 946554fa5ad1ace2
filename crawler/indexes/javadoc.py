"""Javadoc's search indexes. A class's path starts with its module, which only the package index names."""

from functools import partial
from typing import Any
from urllib.parse import urljoin

from pydantic_core import from_json

from crawler.document import Link
from crawler.indexes.model import Index, IndexFile

UNNAMED_PACKAGE = "<Unnamed>"


def read_packages(body: bytes, url: str) -> Index:
    root = urljoin(url, ".")
    folders = {
        entry["l"]: root + "/".join(filter(None, [entry.get("m"), *entry["l"].split(".")])) + "/"
        for entry in _entries(body)
        if "u" not in entry and "url" not in entry  # "All Packages"
    }
    links = [Link(folder + "package-summary.html", name) for name, folder in folders.items()]
    folders[UNNAMED_PACKAGE] = root
    files = [
        IndexFile(root + "type-search-index.js", partial(_read_types, folders=folders)),
        IndexFile(root + "member-search-index.js", partial(_read_members, folders=folders)),
    ]
    return Index(links, files=files)


def _read_types(body: bytes, url: str, folders: dict[str, str]) -> Index:
    return Index(
        [
            Link(f"{folders[entry['p']]}{entry['l']}.html", entry["l"], entry["p"])
            for entry in _entries(body)
            if entry.get("p") in folders
        ]
    )


def _read_members(body: bytes, url: str, folders: dict[str, str]) -> Index:
    """One section for each class, whose text is the names of its members."""
    members: dict[tuple[str, str], dict[str, None]] = {}
    for entry in _entries(body):
        if entry.get("p") in folders and entry.get("c"):
            members.setdefault((entry["p"], entry["c"]), {})[entry["l"].partition("(")[0]] = None
    return Index(
        sections=[
            Link(f"{folders[package]}{name}.html", name, " ".join(names))
            for (package, name), names in members.items()
        ]
    )


def _entries(body: bytes) -> Any:
    return from_json(body[body.index(b"[") : body.rindex(b"]") + 1])
