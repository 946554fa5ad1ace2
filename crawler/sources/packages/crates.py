"""Rust crates, through the user's own cargo. `cargo info` downloads a crate, and builds nothing."""

import re
from pathlib import Path

from crawler.config import CrawlConfig
from crawler.errors import CrawlError, Unavailable
from crawler.sources.addresses import PackageAddress
from crawler.sources.packages.registry import MAX_ARCHIVE_BYTES, Release, no_such_package, no_such_version
from crawler.sources.programs import run

_REPLACED = re.compile(r"is replaced with remote registry (\S+);")


def find_release(address: PackageAddress, folder: Path, config: CrawlConfig) -> Release:
    if address.version and not re.fullmatch(r"\d[\w.+-]*", address.version):
        raise CrawlError(
            "bad_url", "A crate takes a version or its start, such as crates:serde@1.0, and no range."
        )
    command = ["cargo", "info", "--color=never", address.url.removeprefix("crates:")]
    output = run(command, folder, max_bytes=MAX_ARCHIVE_BYTES, is_cancelled=config.is_cancelled)
    if mirror := _REPLACED.search(output.errors):  # cargo then wants to be told which of the two is meant
        output = run(
            [*command, "--registry", mirror[1]],
            folder,
            max_bytes=MAX_ARCHIVE_BYTES,
            is_cancelled=config.is_cancelled,
        )
    if "could not find `" in output.errors:
        raise no_such_version(address) if address.version else no_such_package(address, "cargo's settings")
    # The crate's description comes before this line, and may hold anything.
    versions = re.findall(r"^version: (\d[\w.+-]*)", output.text, re.MULTILINE)
    name = output.text.partition("\n")[0].partition(" ")[0]
    cache = config.options.sources.cargo_home / "registry/cache"
    if output.succeeded and versions and (found := list(cache.glob(f"*/{name}-{versions[-1]}.crate"))):
        return Release(versions[-1], lambda: max(found, key=lambda path: path.stat().st_mtime))
    message = f"cargo could not get {address.url} ({output.reason}). Check `cargo info`, new in Rust 1.82."
    raise Unavailable("registry_failed", message)
