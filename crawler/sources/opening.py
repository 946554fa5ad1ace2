"""Opens a source for a job. No job reaches one in any other way, so permissions are checked here."""

from crawler.config import CrawlConfig
from crawler.sources.addresses import FileAddress, GitAddress, parse
from crawler.sources.folder import FolderTree
from crawler.sources.git import GitTree
from crawler.sources.permissions import allowed_folder
from crawler.sources.tree import Tree


def open_tree(url: str, config: CrawlConfig) -> Tree:
    """Raises CrawlError if the job's caller may not read it, or it cannot be had."""
    address = parse(url)
    is_typed = address.url in config.guard.typed_sources
    boundary = None if is_typed else allowed_folder(address, config.options.sources)
    if isinstance(address, FileAddress):
        return FolderTree(address, boundary)
    if isinstance(address, GitAddress):
        return GitTree(address, config, is_typed=is_typed)
    from crawler.sources.packages.archive import ArchiveTree  # the index client is slow to import

    return ArchiveTree(address, config)
