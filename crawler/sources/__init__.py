"""Folders, git repositories and packages as sources of page items."""
