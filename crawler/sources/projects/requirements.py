"""requirements.txt, as pip reads it: written by hand, frozen or compiled."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from crawler.sources.projects.locks import Dependency, Unusable, broken, from_elsewhere, read_text
from crawler.sources.projects.python import in_use, installed_versions

MAX_FILES = 100

_INCLUDE = re.compile(r"(-r|--requirement|-c|--constraint)[\s=]*[\"']?(.+?)[\"']?")
_OWN_FOLDER = re.compile(r"(?:(?:-e|--editable)[\s=]*)?\./?(?:\[.*\])?")
_ELSEWHERE = re.compile(r"-e|--editable|[./~]|[\w+]+:/|\S+\.(?:whl|zip|tar\.gz)$")


@dataclass(slots=True)
class _Line:
    requirement: Requirement
    is_constraint: bool
    via: list[str] = field(default_factory=list)  # what needs it, as pip-compile and uv note below it

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


def read_requirements(file: Path) -> Iterator[Dependency | Unusable]:
    found = list(_lines(file, set(), is_constraint=False))
    lines = [each for each in found if isinstance(each, _Line)]
    yield from (each for each in found if isinstance(each, Unusable))
    specifiers: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
    for line in lines:
        specifiers[line.name] &= line.requirement.specifier
    installed = installed_versions(file.parent)
    for line in lines:
        # What only other packages in the file need is not direct.
        is_direct = not line.via or any(canonicalize_name(name) not in specifiers for name in line.via)
        if is_direct and not line.is_constraint:
            yield Dependency(line.name, _version(line.name, specifiers[line.name], installed))


def _version(name: str, specifiers: SpecifierSet, installed: dict[str, str]) -> str:
    if pins := [
        each.version for each in specifiers if each.operator in ("==", "===") and "*" not in each.version
    ]:
        return in_use(name, pins, installed)
    if name in installed and specifiers.contains(installed[name], prereleases=True):
        return installed[name]
    return ",".join(sorted(map(str, specifiers)))


def _lines(file: Path, seen: set[Path], *, is_constraint: bool) -> Iterator[_Line | Unusable]:
    if file.resolve() in seen:
        return
    seen.add(file.resolve())
    if len(seen) > MAX_FILES:
        raise broken(file, f"more than {MAX_FILES} files include each other")
    last, is_in_via = None, False
    for number, whole in _joined(read_text(file)):
        text, _, comment = (
            part.strip() for part in re.sub(r"(?:^|\s)#", "\0", whole, count=1).partition("\0")
        )
        if text:
            last = None
            if included := _INCLUDE.fullmatch(text):
                if "://" in included[2]:
                    yield Unusable(f"line {number} of {file.name} includes a URL, which is not read.")
                else:
                    yield from _lines(
                        file.parent / included[2],
                        seen,
                        is_constraint=is_constraint or included[1].lstrip("-")[0] == "c",
                    )
            elif found := _requirement(text, f"line {number} of {file.name}", is_constraint):
                last = found if isinstance(found, _Line) else None
                yield found
        is_in_via = bool(re.match(r"via\b", comment)) or (is_in_via and not text and whole[:1].isspace())
        if last and is_in_via:
            names = (name.strip() for name in comment.removeprefix("via").split(","))
            last.via += [name for name in names if name and not name.startswith("-c")]


def _joined(text: str) -> Iterator[tuple[int, str]]:
    """Lines with their numbers. One that ends in a backslash goes on in the next, unless it is a comment."""
    parts: list[str] = []
    for number, line in enumerate([*text.splitlines(), ""], start=1):
        parts.append(line.rstrip().removesuffix("\\"))
        if not line.rstrip().endswith("\\") or line.lstrip().startswith("#"):
            yield number - len(parts) + 1, " ".join(parts)
            parts = []


def _requirement(text: str, place: str, is_constraint: bool) -> _Line | Unusable | None:
    if _OWN_FOLDER.fullmatch(text):
        return None
    if _ELSEWHERE.match(text):
        egg = re.search(r"[#&]egg=([\w.-]+)", text)
        return from_elsewhere(egg[1] if egg else place)
    if text.startswith("-"):  # an option for pip
        return None
    try:
        requirement = Requirement(re.split(r"\s--(?=[a-z])", text, maxsplit=1)[0])
    except (InvalidRequirement, RecursionError):
        return Unusable(f"{place} is not a requirement such as httpx==0.28.1.", "bad_lock_file")
    return from_elsewhere(requirement.name) if requirement.url else _Line(requirement, is_constraint)
