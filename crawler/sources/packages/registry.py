"""What is asked of each registry, and the errors that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from crawler.errors import CrawlError
from crawler.sources.addresses import PackageAddress

MAX_ARCHIVE_BYTES = 200 << 20


@dataclass(frozen=True, slots=True)
class Release:
    version: str
    download: Callable[[], Path]  # returns the published archive


def no_such_package(address: PackageAddress, settings: str) -> CrawlError:
    message = f"The registry has no {address.ecosystem}:{address.package}. Check the name, and {settings}."
    return CrawlError("no_such_package", message)


def no_such_version(address: PackageAddress, newest: Sequence[str] = ()) -> CrawlError:
    remedy = f"The newest are {', '.join(newest[:5])}." if newest else "Check the version."
    return CrawlError(
        "no_such_version", f"{address.ecosystem}:{address.package} has no version {address.version}. {remedy}"
    )


def too_large(address: PackageAddress, what: str) -> CrawlError:
    return CrawlError(
        "too_large", f"The archive of {address.url} {what}. Index its documentation by URL instead."
    )
