"""What our downloader middlewares share."""

from typing import Self

from scrapy.crawler import Crawler

from crawler.config import config_of


class Middleware:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.config = config_of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)
