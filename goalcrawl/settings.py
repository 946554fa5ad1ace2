"""The GOALCRAWL_* variables. No other package reads the environment."""

import ipaddress
import re
import sys
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from crawler.options import CrawlerOptions
from crawler.urls import host_of
from goalcrawl import __version__
from ranking.options import RankingOptions
from workers.durations import seconds_of
from workers.errors import BadRequest
from workers.options import WorkerOptions

_MODELS = RankingOptions(Path())


def _hosts(value: Any) -> Any:
    entries = re.findall(r"[^\s,;\"']+", value) if isinstance(value, str) else value
    for entry in entries:
        if "/" in entry and "://" not in entry:
            ipaddress.ip_network(entry, strict=False)
        elif "*" in entry or not (host_of(entry) or host_of(f"http://{entry}") or entry.count(":") > 1):
            raise ValueError(f"{entry!r} is not a host or a network such as 10.0.0.0/8")
    return entries


def _seconds(value: Any) -> float:
    try:
        return seconds_of(value)
    except BadRequest as error:
        raise ValueError(error.message) from None


def _header(value: SecretStr) -> SecretStr:
    if not value.get_secret_value().isprintable():
        raise ValueError("a header's value must be one line")
    return value


Hosts = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_hosts)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Secret = Annotated[SecretStr | None, BeforeValidator(lambda value: value or None)]
Headers = dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Annotated[SecretStr, AfterValidator(_header)]]


class Settings(BaseSettings):
    """Each field is read from GOALCRAWL_ and its name in capitals, unless it is passed in."""

    model_config = SettingsConfigDict(env_prefix="GOALCRAWL_", frozen=True, hide_input_in_errors=True)

    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("goalcrawl"))
    database_url: Secret = None
    broker_url: Secret = None
    keep_jobs: Annotated[float, BeforeValidator(_seconds), Field(gt=0)] = 30 * 86_400

    allow_private: Hosts = ()
    ignore_robots: Hosts = ()
    host_headers: dict[str, Headers] = {}
    user_agent: str = Field(
        f"goalcrawl/{__version__} (documentation reader for AI agents)", pattern=r"^[ -~]+$"
    )
    connections_per_host: int = Field(4, ge=1, le=64)
    timeout_seconds: float = Field(20, gt=0)
    max_page_mb: float = Field(50, gt=0, le=500)
    browser: str | None = None

    models_dir: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("goalcrawl") / "models")
    embedder: str = _MODELS.embedder
    reranker: str = _MODELS.reranker
    multilingual_embedder: str = _MODELS.multilingual_embedder
    multilingual_reranker: str = _MODELS.multilingual_reranker
    tokenizer: str | None = None
    threads: int | None = Field(None, ge=1)

    @classmethod
    def load(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            faults = (
                f"{_variable(fault['loc'])}{fault['msg'].removeprefix('Value error, ')}"
                for fault in error.errors()
            )
            raise BadRequest("bad_setting", "; ".join(faults)) from None
        except SettingsError:
            message = 'GOALCRAWL_HOST_HEADERS must be JSON, such as {"docs.example.com": {"Cookie": "a=b"}}.'
            raise BadRequest("bad_setting", message) from None

    @model_validator(mode="after")
    def _check_broker(self) -> Self:
        if self.broker_url and not self.database_url:
            raise ValueError(
                "GOALCRAWL_BROKER_URL needs GOALCRAWL_DATABASE_URL, the Postgres that all workers share."
            )
        if self.broker_url and not self.broker_url.get_secret_value().startswith(
            ("redis://", "rediss://", "redis+socket://")
        ):
            raise ValueError("GOALCRAWL_BROKER_URL must look like redis://host:6379/0.")
        return self

    def for_workers(self) -> WorkerOptions:
        crawler = CrawlerOptions(
            user_agent=self.user_agent,
            allow_private=self.allow_private,
            ignore_robots=self.ignore_robots,
            host_headers={
                host: {name: value.get_secret_value() for name, value in headers.items()}
                for host, headers in self.host_headers.items()
            },
            connections_per_host=self.connections_per_host,
            timeout_s=self.timeout_seconds,
            max_bytes=int(self.max_page_mb * 2**20),
            browser=self.browser,
        )
        ranking = RankingOptions(
            self.models_dir,
            embedder=self.embedder,
            reranker=self.reranker,
            multilingual_embedder=self.multilingual_embedder,
            multilingual_reranker=self.multilingual_reranker,
            tokenizer=self.tokenizer or None,
            threads=self.threads,
            show_progress=sys.stderr is not None and sys.stderr.isatty(),
        )
        return WorkerOptions(
            self.home,
            crawler,
            ranking,
            database_url=self.database_url.get_secret_value() if self.database_url else None,
            broker_url=self.broker_url.get_secret_value() if self.broker_url else None,
            keep_jobs=timedelta(seconds=self.keep_jobs),
        )


def _variable(location: tuple[int | str, ...]) -> str:
    return f"GOALCRAWL_{str(location[0]).upper()}: " if location else ""
