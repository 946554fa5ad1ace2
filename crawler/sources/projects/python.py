"""uv.lock, poetry.lock and pylock.toml."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from crawler.sources.projects.locks import Dependency, Unusable, from_elsewhere, load

Package = Mapping[str, Any]


def read_uv_lock(file: Path) -> Iterator[Dependency | Unusable]:
    lock = load(file)
    manifest = lock.get("manifest", {})
    members = [
        each
        for each in lock["package"]
        if each["name"] in manifest.get("members", ()) or "." in each["source"].values()
    ]
    groups = [*manifest.get("dependency-groups", {}).values(), manifest.get("requirements", ())]
    for member in members:
        groups += [member.get("dependencies", ()), *member.get("optional-dependencies", {}).values()]
        groups += member.get("dev-dependencies", {}).values()
    direct = {each["name"] for group in groups for each in group} - {member["name"] for member in members}
    return _locked(file, lock["package"], direct, lambda package: "registry" in package["source"])


def read_poetry_lock(file: Path) -> Iterator[Dependency | Unusable]:
    packages = load(file)["package"]
    needed = {name for each in packages for name in each.get("dependencies", {})}
    direct = _declared(file) or _names(each["name"] for each in packages) - _names(needed)
    return _locked(
        file, packages, direct, lambda package: package.get("source", {}).get("type", "legacy") == "legacy"
    )


def read_pylock(file: Path) -> Iterator[Dependency | Unusable]:
    packages = [
        each for each in load(file)["packages"] if each.get("directory", {}).get("path") not in (".", "")
    ]
    needed = {other["name"] for each in packages for other in each.get("dependencies", ())}
    direct = _declared(file) or _names(each["name"] for each in packages) - _names(needed)
    return _locked(
        file, packages, direct, lambda package: not package.keys() & {"vcs", "directory", "archive"}
    )


def installed_versions(folder: Path) -> dict[str, str]:
    """In the project's own virtual environment, by the names of its folders. Nothing is imported."""
    found = (
        path for venv in ("venv", ".venv") for path in folder.glob(f"{venv}/lib/*/site-packages/*.dist-info")
    )
    return {
        canonicalize_name(name): version for name, _, version in (path.stem.partition("-") for path in found)
    }


def in_use(name: str, versions: Collection[str], installed: Mapping[str, str]) -> str:
    """A lock for several platforms may hold several versions. The installed or else the newest counts."""
    return installed[name] if installed.get(name) in versions else max(versions, key=Version)


def _locked(
    file: Path,
    packages: Sequence[Package],
    direct: Collection[str],
    is_in_registry: Callable[[Package], bool],
) -> Iterator[Dependency | Unusable]:
    versions: dict[str, list[str]] = defaultdict(list)
    for package in packages:
        if (name := canonicalize_name(package["name"])) in direct:
            if is_in_registry(package):
                versions[name].append(package["version"])
            else:
                yield from_elsewhere(name)
    installed = installed_versions(file.parent)
    yield from (Dependency(name, in_use(name, locked, installed)) for name, locked in versions.items())
    for missing in sorted(set(direct) - _names(package["name"] for package in packages)):
        yield Unusable(f"{missing[:80]!r} is declared, but not locked. Lock the project again.", "not_locked")


def _declared(lock_file: Path) -> set[str]:
    """The names in pyproject.toml, since these locks do not mark which packages are direct."""
    if not (file := lock_file.with_name("pyproject.toml")).is_file():
        return set()
    config = load(file)
    project, poetry = config.get("project", {}), config.get("tool", {}).get("poetry", {})
    lists = [
        project.get("dependencies", ()),
        *project.get("optional-dependencies", {}).values(),
        *config.get("dependency-groups", {}).values(),
        poetry.get("dependencies", {}),
        poetry.get("dev-dependencies", {}),
        *(group.get("dependencies", {}) for group in poetry.get("group", {}).values()),
    ]
    texts = (text for each in lists for text in each if isinstance(text, str))
    names = _names(found[0] for text in texts if (found := re.match(r"[\w.-]+", text.strip())))
    return names - _names(["python", project.get("name", "")])


def _names(names: Iterable[str]) -> set[str]:
    return set(map(canonicalize_name, names))
