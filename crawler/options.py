"""What the operator decides about all crawls."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ROBOTS_NAME = "goalcrawl"


@dataclass(frozen=True, slots=True)
class CrawlerOptions:
    user_agent: str = ROBOTS_NAME
    allow_private: tuple[str, ...] = ()  # hosts and networks
    ignore_robots: tuple[str, ...] = ()  # hosts
    host_headers: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    connections_per_host: int = 4
    timeout_s: float = 20
    max_bytes: int = 50 << 20  # after decompression; the sitemap protocol allows as much
    browser: str | None = None  # Chromium's path; None finds it on PATH, and "" turns rendering off
