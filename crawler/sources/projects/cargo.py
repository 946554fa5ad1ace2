"""Cargo.lock."""

from collections.abc import Iterator
from pathlib import Path

from crawler.sources.projects.locks import Dependency, Unusable, from_elsewhere, load


def read_cargo_lock(file: Path) -> Iterator[Dependency | Unusable]:
    """The project's own crates have no source. A dependency has its version only if two are locked."""
    packages = load(file)["package"]
    by_spelling = {
        spelling: each
        for each in packages
        for spelling in (each["name"], f"{each['name']} {each['version']}")
    }
    for member in (each for each in packages if "source" not in each):
        for spelling in member.get("dependencies", ()):
            crate = by_spelling[" ".join(spelling.split()[:2])]
            if "/rust-lang/crates" in (source := crate.get("source", "")):
                yield Dependency(crate["name"], crate["version"])
            elif source.startswith("git+"):
                yield from_elsewhere(crate["name"])
            elif source:  # the default registry may have a stranger's crate of that name
                yield Unusable(
                    f"{crate['name'][:80]!r} is in a registry of its own. Index its documentation by URL."
                )
