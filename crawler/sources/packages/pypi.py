"""Python packages, from the simple indexes that pip or uv is set to use. Nothing is built or installed."""

import hashlib
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import cast

import httpx2
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version
from unearth import Link, Package, PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.fetchers import Fetcher, PyPIClient

from crawler.config import CrawlConfig
from crawler.errors import Cancelled, CrawlError, Unavailable
from crawler.options import PythonIndexes
from crawler.sources.addresses import PackageAddress
from crawler.sources.packages.registry import (
    MAX_ARCHIVE_BYTES,
    Release,
    no_such_package,
    no_such_version,
    too_large,
)

TIMEOUT_S = 60


def find_release(address: PackageAddress, folder: Path, config: CrawlConfig) -> Release:
    indexes = config.options.sources.python_indexes()
    replies: list[httpx2.Response] = []
    with _client(indexes) as client:
        # unearth only logs a refusal, and would report the package as missing.
        client.event_hooks["response"] = [replies.append]
        finder = PackageFinder(
            cast(Fetcher, client),
            index_urls=filter(None, [indexes.url]),
            ignore_compatibility=True,
            respect_source_order=True,
        )
        for url in reversed(indexes.extra_urls):
            finder.add_index_url(url)
        finder.sources.reverse()  # a private index comes first, since the public one may have a namesake
        files = [
            file for file in finder.find_all_packages(address.package, allow_yanked=True) if file.version
        ]
    files.sort(key=lambda file: Version(str(file.version)), reverse=True)
    if version := _choose(address, files):
        links = [file.link for file in files if file.version == version]
        return Release(version, partial(_download_best, address, _same_package(links), folder, config))
    if refused := [reply for reply in replies if reply.is_error and reply.status_code != 404]:
        raise _failed(refused[0].url, f"HTTP {refused[0].status_code}")
    if not files:
        raise no_such_package(address, "pip's index-url and trusted-host")
    raise no_such_version(
        address, list(SpecifierSet().filter(dict.fromkeys(str(file.version) for file in files)))
    )


def _choose(address: PackageAddress, files: Sequence[Package]) -> str | None:
    """The release of that very number, or else the newest in that series or range."""
    wanted = address.version
    try:
        is_number = wanted[:1].isdigit()
        if is_number and "." in wanted and "*" not in wanted and not wanted.endswith(".x"):
            exact = SpecifierSet(f"=={wanted}", prereleases=True)
            if same := [file.version for file in files if Version(str(file.version)) in exact]:
                return same[0]
            if not re.fullmatch(r"[\d.]+", wanted):
                return None
        series = SpecifierSet(f"=={wanted.removesuffix('.*').removesuffix('.x')}.*" if is_number else wanted)
    except InvalidSpecifier:
        raise CrawlError("bad_url", f"{wanted!r} is not a version, or a range such as >=1.2,<2.") from None
    return next(iter(series.filter(str(file.version) for file in files if not file.link.is_yanked)), None)


def _same_package(links: Sequence[Link]) -> list[Link]:
    """The files of the first index, and of any that shares one with it: a mirror may hold only wheels."""
    first = {link.filename: link.hash_option for link in links if link.comes_from == links[0].comes_from}
    indexes = {
        link.comes_from
        for link in links
        if link.filename in first and first[link.filename] in (None, link.hash_option)
    }
    return [link for link in links if link.comes_from in indexes]


def _download_best(address: PackageAddress, links: Sequence[Link], folder: Path, config: CrawlConfig) -> Path:
    """A source archive holds the docs folder, if any file does. A wheel has little but its metadata."""
    link = min(links, key=lambda link: (link.is_wheel, not link.filename.endswith((".tar.gz", ".zip"))))
    if link.is_wheel and link.dist_info_link:
        return _download(address, link.dist_info_link, folder / "METADATA", config)
    return _download(address, link, folder / "archive", config)


def _download(address: PackageAddress, link: Link, target: Path, config: CrawlConfig) -> Path:
    digest = hashlib.sha256()
    with (
        _client(config.options.sources.python_indexes()) as client,
        client.stream("GET", link.url_without_fragment, headers={"Accept-Encoding": "identity"}) as reply,
        target.open("wb") as file,
    ):
        reply.raise_for_status()
        for chunk in reply.iter_bytes(1 << 20):
            if max(int(reply.headers.get("Content-Length", 0)), file.tell() + len(chunk)) > MAX_ARCHIVE_BYTES:
                raise too_large(address, f"is larger than {MAX_ARCHIVE_BYTES >> 20} MB")
            if config.is_cancelled():
                raise Cancelled
            file.write(chunk)
            digest.update(chunk)
    if digest.hexdigest() not in (link.hash_option or {}).get("sha256", [digest.hexdigest()]):
        raise Unavailable(
            "bad_archive", f"The archive of {address.url} does not match the index's hash. Try again."
        )
    return target


@contextmanager
def _client(indexes: PythonIndexes) -> Iterator[PyPIClient]:
    verify = ssl.create_default_context(cafile=indexes.cert) if indexes.cert else True
    try:
        with PyPIClient(
            trusted_hosts=indexes.trusted_hosts, verify=verify, timeout=TIMEOUT_S, follow_redirects=True
        ) as client:
            client.auth = MultiDomainBasicAuth(
                prompting=False, index_urls=[*filter(None, [indexes.url]), *indexes.extra_urls]
            )
            yield client
    except httpx2.HTTPError as error:  # its text may hold the URL, and so a password
        cause = (
            f"HTTP {error.response.status_code}"
            if isinstance(error, httpx2.HTTPStatusError)
            else type(error).__name__
        )
        raise _failed(error.request.url, cause) from None


def _failed(url: httpx2.URL, cause: str) -> CrawlError:
    message = f"The package index at {url.host} failed ({cause}). Check the network, and pip's settings."
    return Unavailable("registry_failed", message)
