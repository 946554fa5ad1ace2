"""`mcp --project`: unless told otherwise, tools mean the project's dependencies at their locked versions."""

from pathlib import Path
from typing import Any

from crawler.sources.projects import read_project


def in_project(path: Path, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The lock files are read at each call, so an upgrade counts at once."""
    url, sites = arguments.get("url"), arguments.get("sites")
    is_query = tool == "query" and not arguments.get("more")
    if not (is_query or sites or (isinstance(url, str) and "//" not in url)):
        return arguments
    project, changes = read_project(path), dict[str, Any]()
    if isinstance(url, str):
        changes["url"] = project.pinned(url)
    if sites:
        named = sites if isinstance(sites, list) else [sites]
        changes["sites"] = [project.pinned(site) if isinstance(site, str) else site for site in named]
    elif is_query:
        changes["sites"] = project.packages
    return arguments | changes
