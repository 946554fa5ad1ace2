"""npm packages, through the user's own npm. It is only ever given a name and an exact version."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from semantic_version import NpmSpec, Version, validate

from crawler.config import CrawlConfig
from crawler.errors import Unavailable
from crawler.sources.addresses import PackageAddress
from crawler.sources.packages.registry import MAX_ARCHIVE_BYTES, Release, no_such_package, no_such_version
from crawler.sources.programs import run


def find_release(address: PackageAddress, folder: Path, config: CrawlConfig) -> Release:
    about = _npm(address, folder, config, "view", f"{address.package}@latest", "versions", "dist-tags")
    about = about[-1] if isinstance(about, list) else about
    listed = about["versions"] if isinstance(about["versions"], list) else [about["versions"]]
    versions = sorted(map(Version, filter(validate, listed)), reverse=True)
    version = about["dist-tags"].get(address.version or "latest") or _select(address.version, versions)
    # Anything else, npm might take for a path or a repository, whose scripts it would run.
    if not version or not validate(version):
        raise no_such_version(address, [str(each) for each in versions if not each.prerelease])
    return Release(version, partial(_pack, address, version, folder, config))


def _select(wanted: str, versions: list[Version]) -> str | None:
    try:
        best = NpmSpec(wanted).select(versions)
    except ValueError:  # it may be a tag that the package lacks
        return None
    return best and str(best)


def _pack(address: PackageAddress, version: str, folder: Path, config: CrawlConfig) -> Path:
    _npm(address, folder, config, "pack", f"{address.package}@{version}", f"--pack-destination={folder}")
    return next(folder.glob("*.tgz"))


def _npm(address: PackageAddress, folder: Path, config: CrawlConfig, *arguments: str) -> Any:
    # With its cache in the folder, the download counts towards the limit. It is then there twice.
    options = (
        "--json",
        "--ignore-scripts",
        "--no-update-notifier",
        "--fetch-retries=0",
        f"--cache={folder / 'cache'}",
        f"--prefix={folder}",
    )
    output = run(
        ["npm", *arguments, *options],
        folder,
        max_bytes=2 * MAX_ARCHIVE_BYTES,
        is_cancelled=config.is_cancelled,
    )
    if "E404" in output.errors + output.text and not output.succeeded:
        raise no_such_package(address, "npm's registry settings")
    try:
        if output.succeeded:
            return json.loads(output.text)
    except ValueError:
        pass
    raise Unavailable(
        "registry_failed",
        f"npm could not get {address.url} ({output.reason}). Check `npm view {address.package}`.",
    )
