"""A project's direct dependencies, at the versions that its lock files give."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from crawler.errors import CrawlError
from crawler.sources.addresses import Ecosystem, PackageAddress, parse
from crawler.sources.projects import cargo, javascript, python, requirements
from crawler.sources.projects.locks import Dependency, Unusable, broken

Reader = Callable[[Path], Iterator[Dependency | Unusable]]

# Of each ecosystem's files, the first that is there counts: the others are exported from it as a rule.
READERS: dict[str, tuple[Ecosystem, Reader]] = {
    "uv.lock": ("pypi", python.read_uv_lock),
    "poetry.lock": ("pypi", python.read_poetry_lock),
    "pylock*.toml": ("pypi", python.read_pylock),
    "*requirements*.txt": ("pypi", requirements.read_requirements),
    "package-lock.json": ("npm", javascript.read_package_lock),
    "pnpm-lock.yaml": ("npm", javascript.read_pnpm_lock),
    "Cargo.lock": ("crates", cargo.read_cargo_lock),
}


@dataclass(slots=True)
class Project:
    path: Path
    packages: list[str] = field(default_factory=list)  # such as pypi:httpx@0.28.1
    problems: list[CrawlError] = field(default_factory=list)  # dependencies and files that were left out

    @property
    def is_whole(self) -> bool:
        return not any(problem.code in ("bad_lock_file", "not_locked") for problem in self.problems)

    def pinned(self, name: str) -> str:
        """The locked release for `httpx` or `pypi:httpx`. Anything else is returned as it is."""
        bare = {url: re.sub(r"(?<!:)@.*", "", url) for url in self.packages}
        return next(
            (url for url, base in bare.items() if name.lower() in (base, base.partition(":")[2])), name
        )


def read_project(path: str | Path) -> Project:
    """`path` is a folder or one lock file. Raises CrawlError if no lock file could be read."""
    project = Project(Path(os.path.realpath(Path(path).expanduser())))
    for file, ecosystem, reader in _lock_files(project.path):
        try:
            found = list(reader(file))
        except CrawlError as error:
            project.problems.append(error)
            continue
        except (LookupError, TypeError, AttributeError, ValueError):
            project.problems.append(broken(file, "it lacks the fields of that format"))
            continue
        for each in dict.fromkeys(found):
            _add(project, file, ecosystem, each)
    project.packages = sorted(set(project.packages))
    if not project.packages:
        message = f"The lock files of {project.path} name no dependency from a registry."
        raise project.problems[0] if project.problems else CrawlError("bad_project", message)
    return project


def _add(project: Project, file: Path, ecosystem: Ecosystem, found: Dependency | Unusable) -> None:
    if isinstance(found, Unusable):
        project.problems.append(CrawlError(found.code, f"{file.name}: {found.reason}"))
        return
    try:
        address = parse(PackageAddress("", ecosystem, found.name, found.version).url)
        if not address.path:
            project.packages.append(address.url)
            return
    except CrawlError:
        pass
    message = f"{file.name}: {f'{found.name} {found.version}'[:80]!r} is not a package and a version."
    project.problems.append(CrawlError("bad_lock_file", message))


def _lock_files(path: Path) -> list[tuple[Path, Ecosystem, Reader]]:
    if not path.exists():
        raise CrawlError("bad_project", f"There is no folder or file {path}. Name the project's top folder.")
    files: dict[Ecosystem, tuple[Path, Ecosystem, Reader]] = {}
    for pattern, (ecosystem, reader) in READERS.items():
        file = path / pattern.replace("*", "") if path.is_dir() else path
        if file.is_file() and fnmatch(file.name, pattern):
            files.setdefault(ecosystem, (file, ecosystem, reader))
    if not files:
        names = ", ".join(pattern.replace("*", "") for pattern in READERS)
        raise CrawlError(
            "bad_project", f"{path} has none of {names}. Lock the project, or name its packages."
        )
    return list(files.values())
