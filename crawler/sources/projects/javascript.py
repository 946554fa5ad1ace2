"""package-lock.json and pnpm-lock.yaml, with the dependencies of every workspace."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from crawler.sources.projects.locks import Dependency, Unusable, from_elsewhere, load

_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")
_NOT_A_RANGE = re.compile(r"(?!npm:)[\w+]+:|[\w.-]+/")
_PNPM_VERSION = re.compile(
    r"(?:(?:npm:|/)?(?P<name>(?:@[^/]+/)?[^/@:]+)[@/])??(?P<version>\d+\.\d+\.\d+[a-zA-Z\d.+-]*)(?:[_(].*)?"
)
_PNPM_BULK = re.compile(r"^(?:packages|snapshots):.*\n(?:(?:[ \t].*)?\n)*", re.MULTILINE)


def read_package_lock(file: Path) -> Iterator[Dependency | Unusable]:
    lock = load(file)
    if "packages" not in lock:  # version 1 does not say which are direct
        for name in _wanted(load(file.with_name("package.json"))):
            if locked := lock["dependencies"].get(name):
                yield _resolved(name, locked["version"])
        return
    packages = lock["packages"]
    for folder in (folder for folder in packages if "node_modules" not in folder.split("/")):
        for name, wanted in _wanted(packages[folder]).items():
            # Node looks in each folder from the package's own up to the top.
            places = (
                str(each / "node_modules" / name)
                for each in (PurePosixPath(folder), *PurePosixPath(folder).parents)
            )
            locked = next((packages[place] for place in places if place in packages), None)
            if locked and not locked.get("link"):
                yield (
                    from_elsewhere(name)
                    if _NOT_A_RANGE.match(wanted)
                    else Dependency(locked.get("name", name), locked["version"])
                )


def read_pnpm_lock(file: Path) -> Iterator[Dependency | Unusable]:
    lock = load(file, _pnpm_importers)
    if "lockfileVersion" not in lock:
        raise KeyError("lockfileVersion")
    for importer in lock.get("importers", {".": lock}).values():
        for name, locked in _wanted(importer or {}).items():
            version = locked if isinstance(locked, str) else locked["version"]
            if not version.startswith("link:"):
                yield _resolved(name, version)


def _pnpm_importers(text: str) -> Any:
    """The lists of all packages are slow to parse. Of several documents, the last is the project's."""
    try:
        return list(yaml.load_all(_PNPM_BULK.sub("", text), yaml.BaseLoader))[-1]
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML ({getattr(error, 'problem', 'bad character')})") from None


def _wanted(manifest: Mapping[str, Any]) -> dict[str, Any]:
    return {name: wanted for group in _GROUPS for name, wanted in (manifest.get(group) or {}).items()}


def _resolved(name: str, version: str) -> Dependency | Unusable:
    """A version may name the package that an alias stands for, and end in its locked peers."""
    found = _PNPM_VERSION.fullmatch(version)
    return Dependency(found["name"] or name, found["version"]) if found else from_elsewhere(name)
