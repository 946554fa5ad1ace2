"""The settings that workers use."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from crawler.api_client import Endpoint
from crawler.options import CrawlerOptions
from ranking.options import RankingOptions


@dataclass(frozen=True, slots=True)
class RemoteOptions:
    """The outside services. None turns one off."""

    searxng: Endpoint | None = None
    tavily: Endpoint | None = None
    search_timeout_s: float = 8  # for each provider
    searches_per_minute: float = 60  # likewise
    llm: Endpoint | None = None
    llm_model: str = ""
    llm_timeout_s: float = 120
    jev: Endpoint | None = None
    firecrawl_webhook_secret: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class WorkerOptions:
    home: Path
    crawler: CrawlerOptions
    ranking: RankingOptions
    database_url: str | None = field(default=None, repr=False)
    broker_url: str | None = field(default=None, repr=False)
    keep_jobs: timedelta = timedelta(days=30)
    remote: RemoteOptions = field(default_factory=RemoteOptions)
    getenv: Callable[[str], str | None] = field(
        kw_only=True
    )  # reads the variables that a site's headers name
