"""A package's published archive. Its documents are copied to a zip file, and nothing is unpacked."""

import gzip
import hashlib
import posixpath
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from crawler.config import CrawlConfig
from crawler.errors import CrawlError, Gone
from crawler.sources.addresses import PackageAddress
from crawler.sources.cache import cache_folder
from crawler.sources.packages import crates, npm, pypi
from crawler.sources.packages.metadata import Metadata, read_metadata
from crawler.sources.packages.registry import MAX_ARCHIVE_BYTES, too_large
from crawler.sources.tree import Entry, Tree, is_documentation, is_other_data

MAX_UNPACKED_BYTES = 2 << 30
MAX_MEMBERS = 200_000
MAX_METADATA_BYTES = 5 << 20

_REGISTRIES = {"pypi": pypi.find_release, "npm": npm.find_release, "crates": crates.find_release}
_METADATA_FILES = {
    "pypi": r"PKG-INFO|(?:[^/]+\.dist-info/)?METADATA",
    "npm": r"package\.json",
    "crates": r"Cargo\.toml",
}
_METADATA = ".metadata"  # its name in the copy


@dataclass(frozen=True, slots=True)
class _Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None]
    link: str = ""  # where it leads, from its own folder


class ArchiveTree(Tree):
    """`address` names the release that was found, whatever range was asked for."""

    address: PackageAddress

    def __init__(self, address: PackageAddress, config: CrawlConfig) -> None:
        with cache_folder(config.options.sources.cache, address.ecosystem, address.package) as folder:
            self.version = _fetch(address.at(""), folder, config)
            self._zip = zipfile.ZipFile(folder / f"{_file_name(self.version)}.zip")
        super().__init__(replace(address, version=self.version))

    @property
    def metadata(self) -> Metadata:
        body = self._zip.read(_METADATA) if _METADATA in self._zip.namelist() else b""
        readmes = (
            name for name in self._zip.namelist() if re.fullmatch(r"readme(\.\w+)?", name, re.IGNORECASE)
        )
        return read_metadata(self.address, body, next(map(self._zip.read, readmes), b""))

    def entries(self) -> Mapping[str, Entry]:
        files = sorted(self._zip.infolist(), key=lambda file: (file.filename.count("/"), file.filename))
        found = {
            file.filename: Entry(f"{file.CRC}-{file.file_size}", file.file_size)
            for file in files
            if self.selects(file.filename)
        }
        if self.address.path and not found:
            message = f"The archive has no document {self.address.url}. `map` lists them."
            raise Gone("no_such_file", message, self.address.url)
        return found

    def read(self, path: str) -> bytes:
        return self._zip.read(path)

    def close(self) -> None:
        self._zip.close()


def _fetch(address: PackageAddress, folder: Path, config: CrawlConfig) -> str:
    """The release's version. A release never changes, so only a range is looked up again."""
    note = folder / _file_name(address.version)
    if note.exists() and (
        note.read_text() == address.version or note.stat().st_mtime >= config.fresh_after.timestamp()
    ):
        return note.read_text()
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        release = _REGISTRIES[address.ecosystem](address, Path(scratch), config)
        if not (copy := folder / f"{_file_name(release.version)}.zip").exists():
            with zipfile.ZipFile(Path(scratch, "copy"), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
                copy_documentation(address, release.download(), target, config.options.max_bytes)
            Path(scratch, "copy").replace(copy)
    for version in (address.version, release.version):
        (folder / _file_name(version)).write_text(release.version)
    return release.version


def copy_documentation(
    address: PackageAddress, archive: Path, target: zipfile.ZipFile, max_file_bytes: int
) -> None:
    """Raises CrawlError for an archive that is broken, too large, or has a path that leaves it."""
    if archive.stat().st_size > MAX_ARCHIVE_BYTES:
        raise too_large(address, f"is larger than {MAX_ARCHIVE_BYTES >> 20} MB")
    links, copied, unpacked = {}, set(), 0
    try:
        for count, member in enumerate(_members(archive)):
            if (unpacked := unpacked + member.size) > MAX_UNPACKED_BYTES or count > MAX_MEMBERS:
                raise too_large(
                    address, f"holds more than {MAX_UNPACKED_BYTES >> 30} GB or {MAX_MEMBERS:,} files"
                )
            path = _inner_path(address, member.name)
            is_metadata = bool(re.fullmatch(_METADATA_FILES[address.ecosystem], path))
            path = _METADATA if is_metadata else path
            if path in copied or not (is_metadata or is_documentation(posixpath.basename(path))):
                continue
            if member.link:
                links[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), member.link))
            elif file := member.open():
                # One byte past the limit is enough for the file to be reported as too large.
                body = file.read(MAX_METADATA_BYTES if is_metadata else max_file_bytes + 1)
                if not is_other_data(path, body):
                    target.writestr(path, body)
                    copied.add(path)
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        gzip.BadGzipFile,
        NotImplementedError,
        RuntimeError,
    ) as error:
        raise CrawlError(
            "bad_archive",
            f"The archive of {address.url} is broken ({type(error).__name__}). Try --source site.",
        ) from None
    for path, source in links.items():
        if (
            source in copied
            and path not in copied
            and (unpacked := unpacked + target.getinfo(source).file_size) <= MAX_UNPACKED_BYTES
        ):
            target.writestr(path, target.read(source))
    if _METADATA in copied and not any(
        re.match(r"readme[^/]*$", path, re.IGNORECASE) for path in [*copied, *links]
    ):
        metadata = read_metadata(address, target.read(_METADATA), b"")
        if metadata.readme:
            target.writestr(metadata.readme_name, metadata.readme)


def _members(archive: Path) -> Iterator[_Member]:
    if archive.name == "METADATA":  # a wheel's, as an index serves it apart
        with archive.open("rb") as file:
            yield _Member("wheel/METADATA", archive.stat().st_size, lambda: file)
    elif zipfile.is_zipfile(archive) and not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            top = "wheel/" if any(name.endswith(".dist-info/WHEEL") for name in zipped.namelist()) else ""
            for info in zipped.infolist():
                yield _Member(top + info.filename, info.file_size, partial(zipped.open, info))
    else:
        with tarfile.open(archive) as tar:
            for entry in tar:
                opener = partial(tar.extractfile, entry) if entry.isfile() else lambda: None
                yield _Member(entry.name, entry.size, opener, entry.linkname if entry.issym() else "")


def _inner_path(address: PackageAddress, name: str) -> str:
    """The path below the one folder that an archive has at its top."""
    parts = name.replace("\\", "/").split("/")
    if ".." in parts or not parts[0] or ":" in parts[0]:
        message = (
            f"The archive of {address.url} has a path that leaves it ({name[:80]!r}), so none of it was read."
        )
        raise CrawlError("bad_archive", message)
    return "/".join([part for part in parts if part not in ("", ".")][1:]).encode(errors="replace").decode()


def _file_name(version: str) -> str:
    return hashlib.sha256(version.encode()).hexdigest()[:24]
