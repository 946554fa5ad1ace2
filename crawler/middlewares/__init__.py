"""Downloader middlewares, one policy a file. `crawler.settings` lists them in order."""
