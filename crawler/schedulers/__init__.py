"""Scrapy schedulers, one for each spider: first in first out, best first, and a whole site from the store."""
