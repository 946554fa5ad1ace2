"""Ignore files, with git's meaning. pathspec translates each pattern."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

IGNORE_FILES = (".gitignore", ".ignore", ".goalcrawlignore")


@dataclass(frozen=True, slots=True)
class Rule:
    folder: str  # that of the ignore file, with its closing slash
    pattern: re.Pattern[str]
    ignores: bool  # False after "!"

    def matches(self, path: str) -> bool:
        """pathspec also matches all below a folder, and marks that with a group. Git looks at each apart."""
        inner = path.removeprefix(self.folder)
        found = self.pattern.finditer(inner) if path.startswith(self.folder) else ()
        return any(match.end() == len(inner) or not match.lastgroup for match in found if inner)


Rules = Sequence[Rule]  # a later one overrides an earlier one


def rules_in(folder: Path) -> Iterator[Rule]:
    for file in (path for name in IGNORE_FILES if (path := folder / name).is_file()):
        for line in file.read_text("utf-8-sig", "replace").splitlines():
            with suppress(ValueError, re.error):  # git lets a malformed pattern match nothing
                pattern = GitIgnoreSpecPattern(re.sub(r"/\*\*$", "/**/*", line))  # "a/**" is not a itself
                if pattern.regex:
                    yield Rule(os.path.join(folder, ""), pattern.regex, bool(pattern.include))  # noqa: PTH118


def is_ignored(path: str, rules: Rules) -> bool:
    """For a walk, which has not entered the folders that are ignored. A folder's path ends in a slash."""
    return next((rule.ignores for rule in reversed(rules) if rule.matches(path)), False)


def lies_in_ignored(path: Path, rules: Rules) -> bool:
    """Whether the path or any folder above it is ignored."""
    own = f"{path}/" if os.path.isdir(path) else str(path)  # noqa: PTH112
    return any(is_ignored(each, rules) for each in (own, *(f"{folder}/" for folder in path.parents)))
