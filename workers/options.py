"""All that the workers are told by the settings."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from crawler.options import CrawlerOptions
from ranking.options import RankingOptions


@dataclass(frozen=True, slots=True)
class WorkerOptions:
    home: Path
    crawler: CrawlerOptions
    ranking: RankingOptions
    database_url: str | None = field(default=None, repr=False)
    broker_url: str | None = field(default=None, repr=False)
    keep_jobs: timedelta = timedelta(days=30)
