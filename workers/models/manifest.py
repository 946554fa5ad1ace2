"""The sites and watches that a store should hold, as `goalcrawl.toml` lists them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from string import Template
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from workers.models.durations import next_run
from workers.models.errors import BadRequest
from workers.models.fields import Short
from workers.models.requests import CrawlRequest, IndexRequest
from workers.models.result_data import Model

MAX_TAGS = 50


def _schedule(every: str) -> str:
    try:
        next_run(every, datetime.now(UTC))
    except BadRequest as error:
        raise ValueError(error.message) from None
    return every


def _tags(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise ValueError(f"{name[:40]!r} is not the name of an HTTP header")
        if not (Template(value).is_valid() and Template(value).get_identifiers() and value.isprintable()):
            raise ValueError(f'{name} must name an environment variable, as in "Bearer ${{DOCS_TOKEN}}"')
    return headers


Schedule = Annotated[Short, AfterValidator(_schedule)]


class SiteEntry(IndexRequest):
    name: Short | None = None
    every: Schedule | None = None
    paused: bool = False
    tags: Annotated[list[Short], Field(max_length=MAX_TAGS), BeforeValidator(_tags)] = Field(
        default_factory=list
    )
    headers: Annotated[dict[str, str], AfterValidator(_headers)] = Field(default_factory=dict)

    @property
    def request(self) -> IndexRequest:
        return IndexRequest(**self.model_dump(include=set(IndexRequest.model_fields)))


class WatchEntry(CrawlRequest):
    every: Schedule = "1d"

    @property
    def request(self) -> CrawlRequest:
        return CrawlRequest(**self.model_dump(exclude={"every"}))


@dataclass(frozen=True, slots=True)
class Manifest:
    sites: list[SiteEntry]
    watches: list[WatchEntry]


class BadEntry(BadRequest):
    """A site of the manifest that the store cannot take. The reader of the file adds the line."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__("bad_file", message)
        self.position = position


class Difference(Model):
    kind: Literal["site", "watch"]
    name: str
    """A site's name, or a watch's goal."""
    url: str
    action: Literal["add", "change", "remove", "unlisted"]
    """`unlisted`: it is not in the file, and stays because `prune` was not given."""
    fields: dict[str, tuple[Any, Any]] = Field(default_factory=dict)
    """For a change: each field's old and new value."""


class Applied(Model):
    differences: list[Difference] = Field(default_factory=list)
    unchanged: int = 0
    dry_run: bool = False
    job_ids: list[str] = Field(default_factory=list)
    """The crawls that were started, of new sites and of those whose URL, options or headers changed."""
    notices: list[str] = Field(default_factory=list)
