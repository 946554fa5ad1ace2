"""Which paths a caller may name. The operator may name any, and others only those in a listed folder."""

import os
from pathlib import Path

from crawler.errors import CrawlError
from crawler.options import SourceOptions
from crawler.sources.addresses import Address, FileAddress, GitAddress, is_source, parse


def check_allowed(url: str, options: SourceOptions) -> None:
    """Says at once what `open_tree` would say to a caller who is not the operator."""
    if is_source(url):
        allowed_folder(parse(url), options)


def allowed_folder(address: Address, options: SourceOptions) -> Path | None:
    """The listed folder that holds a path on this disk. The refusal does not tell whether the path exists."""
    if isinstance(address, GitAddress) and address.remote.startswith("file:"):
        # git would also try the path with ".git" added, and a history holds what ignore files hide.
        raise CrawlError("bad_url", "Only the operator may name a repository by its path. Use its https URL.")
    if not isinstance(address, FileAddress):
        return None
    real = Path(os.path.realpath(f"/{address.path}"))
    if folders := [folder for folder in options.allow_folders if real.is_relative_to(folder)]:
        return max(folders)
    message = (
        "Only http and https URLs, repositories and packages are read here. "
        "A path needs the operator, or its folder listed in GOALCRAWL_ALLOW_FOLDERS."
    )
    raise CrawlError("bad_url", message)


def as_operator_typed(text: str) -> str:
    """`docs` and `README.md` could be hosts. From the operator, they are paths if they exist."""
    first, slash, _ = text.partition("/")
    if not first or not os.path.lexists(text):
        return text
    is_no_host = not set(first) & set(".:~") or (not slash and os.path.isfile(text) and _has_reader(text))  # noqa: PTH113
    return f"./{text}" if is_no_host else text


def _has_reader(name: str) -> bool:
    from crawler.readers import is_readable_file  # slow to import, and seldom needed here

    return is_readable_file(name)
