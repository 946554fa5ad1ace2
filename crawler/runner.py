"""Runs a spider from ordinary, blocking code."""

import logging
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar, cast

from scrapy.crawler import Crawler

from crawler import loop
from crawler.config import CrawlConfig
from crawler.settings import settings_for
from crawler.spiders.base import PageSpider

P = ParamSpec("P")
S = TypeVar("S", bound=PageSpider)

# Every failure reaches the caller as a result, so Scrapy need not print it too.
logging.getLogger("scrapy").addHandler(logging.NullHandler())
# `run_spider` raises these errors again, and Scrapy would log each with the whole page.
logging.getLogger("scrapy.core.scraper").setLevel(logging.CRITICAL)


def run_spider(
    spider_class: Callable[Concatenate[CrawlConfig, P], S],
    config: CrawlConfig,
    *args: P.args,
    **kwargs: P.kwargs,
) -> S:
    """Returns the finished spider. Raises the error that ended it, which Scrapy would only log."""
    crawler = Crawler(cast(type[S], spider_class), settings_for(config))
    loop.run(crawler.crawl_async(config, *args, **kwargs))
    spider = cast(S, crawler.spider)
    spider.outcome.result()
    return spider
