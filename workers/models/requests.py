"""What can be asked for. Every front end builds these, so all share one set of options and limits."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import not_
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from crawler.document import Format
from crawler.errors import CrawlError
from crawler.frontier.scope import Patterns
from crawler.options import PackageSource
from crawler.search.hits import MAX_HITS, MAX_QUERY_CHARS, Query, Recency
from crawler.sources.addresses import typed_source
from crawler.urls import host_of, page_key, route_key, typed_address, typed_url
from ranking.passages import Goal
from ranking.text.goals import MAX_PARTS
from workers.models.durations import LONGEST, seconds_of
from workers.models.errors import BadRequest, translated
from workers.models.results import Provider

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)

MIN_TOKENS = 100
MAX_TOKENS = 1_000_000
MAX_URLS = 1000
MAX_SITES = 2000
MAX_PAGES = 1000
MAX_QUESTIONS = 12
PROVIDERS: tuple[Provider, ...] = ("searxng", "tavily")

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def _ours(check: Callable[[Any], T]) -> Callable[[Any], T]:
    def checked(value: Any) -> T:
        with translated():
            return check(value)

    return checked


def _printable(text: Any) -> Any:
    return " ".join(_UNPRINTABLE.sub(" ", text).split()) if isinstance(text, str) else text


def _goal(text: str) -> str:
    if not text:
        raise BadRequest(
            "bad_goal", "The goal is empty. Say what you want to know, as a question or keywords."
        )
    return text


def _budget(tokens: int) -> int:
    if 0 < tokens < MIN_TOKENS:
        raise BadRequest(
            "bad_budget", f"A source alone takes dozens of tokens. Allow {MIN_TOKENS}, or 0 for all."
        )
    return tokens


def _urls(texts: tuple[str, ...]) -> tuple[str, ...]:
    """Each page or section once. One bad URL among others is kept, to be reported beside their results."""
    urls: dict[tuple[str, str], str] = {}
    for text in texts:
        try:
            url = typed_address(text)
        except CrawlError:
            if len(texts) == 1 or "@" in text:  # it may hold a password, which must not be stored
                raise
            url = text
        urls.setdefault((page_key(url) or url, url.partition("#")[2]), url)
    return tuple(urls.values())


def _patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    Patterns(patterns)
    return patterns


def _selector(select: str) -> str:
    from crawler.readers import check_selector

    check_selector(select)
    return select


def _domain(text: str) -> str:
    return host_of(typed_url(text.removeprefix("*").removeprefix(".")))


def _site(text: str) -> str:
    """A relative path is resolved at once, since a worker runs in another folder."""
    return (text.startswith((".", "~")) and typed_source(text)) or text


def _several(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


Line = Annotated[str, BeforeValidator(_printable), Field(max_length=2000)]
Short = Annotated[str, BeforeValidator(_printable), Field(min_length=1, max_length=200)]
Url = Annotated[Line, AfterValidator(_ours(typed_address))]
SiteText = Annotated[Line, AfterValidator(_ours(_site))]
GoalText = Annotated[Line, AfterValidator(_goal), Field(description="What you want to know")]
Age = Annotated[
    float,
    Field(ge=0, le=LONGEST.total_seconds(), description="How old a stored page may be: seconds, or as '1h'"),
    BeforeValidator(seconds_of, json_schema_input_type=float | str),
]
Globs = Annotated[
    tuple[Short, ...], Field(max_length=20), BeforeValidator(_several), AfterValidator(_ours(_patterns))
]
QueryText = Annotated[
    str, Field(max_length=MAX_QUERY_CHARS), BeforeValidator(_printable), AfterValidator(_goal)
]
Domains = Annotated[
    tuple[Annotated[Short, AfterValidator(_ours(_domain))], ...],
    Field(max_length=20),
    BeforeValidator(_several),
]
Providers = Annotated[tuple[Provider, ...], Field(max_length=len(PROVIDERS)), BeforeValidator(_several)]
Source = Annotated[
    PackageSource | None, Field(exclude_if=not_, description="Where to read a package's documentation")
]
Depth = Annotated[int, Field(ge=0, le=1000)]
Seconds = Annotated[float, Field(gt=0, le=3600)]


class _Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @property
    def key(self) -> str:
        """The same for two requests that one result would serve."""
        options = self.model_dump_json(exclude={"goal", "max_age"})
        return hashlib.sha256(f"{goal_key(getattr(self, 'goal', None))}{options}".encode()).hexdigest()


class _Ranked(_Request):
    goal: GoalText | None = None
    keywords: Annotated[tuple[Short, ...], Field(max_length=50), BeforeValidator(_several)] = ()
    precise: bool = False
    max_tokens: Annotated[int, Field(ge=0, le=MAX_TOKENS), AfterValidator(_budget)] = 2000

    @property
    def ranking_goal(self) -> Goal | None:
        return Goal(self.goal, self.keywords, self.precise) if self.goal else None


class _Hinted(_Ranked):
    # Left out of the JSON when empty, so that a request without hints keeps its key.
    expect: Line | None = Field(
        None,
        exclude_if=not_,
        description="Your guess at the answer, in a sentence as the site might word it. Only a search aid",
    )
    questions: Annotated[tuple[GoalText, ...], Field(max_length=MAX_PARTS), BeforeValidator(_several)] = (
        Field(
            (), exclude_if=not_, description="If the goal asks several things: each as a question of its own"
        )
    )
    more: Short | None = Field(
        None,
        exclude_if=not_,
        description="An earlier result's id: go on from it. What is not given again is as it was then",
    )

    @model_validator(mode="after")
    def _has_a_goal(self) -> Self:
        needed = {"crawl": ("url", "goal"), "query": ("goal",)}.get(getattr(self, "kind", ""), ())
        if not self.more and (missing := [name for name in needed if not getattr(self, name)]):
            raise BadRequest(
                "bad_request", f"Give the {' and the '.join(missing)}, or an earlier result's id as `more`."
            )
        if not (self.goal or self.more) and (self.expect or self.questions):
            raise BadRequest("bad_request", "`expect` and `questions` refine a goal. Give the goal too.")
        return self

    @property
    def ranking_goal(self) -> Goal | None:
        goal = super().ranking_goal
        return goal and replace(goal, expect=self.expect or "", questions=self.questions)


class _Live(_Ranked):
    max_age: Age = 3600
    max_seconds: Seconds = 45


class _Following(_Live):
    url: Url
    max_pages: Annotated[int, Field(ge=1, le=MAX_PAGES)] = 30
    max_depth: Depth | None = None
    other_sites: bool = False
    include: Globs = ()
    exclude: Globs = ()
    source: Source = None


class _Scored(_Live):
    scorer: Literal["local", "jev"] = "local"
    max_decision_usd: Annotated[float, Field(ge=0, le=5)] = 0.05


class CrawlRequest(_Hinted, _Following, _Scored):
    kind: Literal["crawl"] = "crawl"
    url: Url = ""  # empty only with `more`, which fills both in
    goal: GoalText = ""


class MapRequest(_Following):
    kind: Literal["map"] = "map"
    max_pages: Annotated[int, Field(ge=1, le=1000)] = 12
    limit: Annotated[int, Field(ge=1, le=100_000)] = 50


class LinksRequest(_Live):
    kind: Literal["links"] = "links"
    url: Url
    limit: Annotated[int, Field(ge=1, le=100_000)] = 50


class FetchRequest(_Hinted, _Scored):
    kind: Literal["fetch"] = "fetch"
    urls: Annotated[
        tuple[Line, ...], Field(max_length=MAX_URLS), BeforeValidator(_several), AfterValidator(_ours(_urls))
    ] = ()
    offset: Annotated[int, Field(ge=0, le=2**31)] = 0
    format: Format = "markdown"
    select: Annotated[Line, AfterValidator(_ours(_selector))] | None = None
    around: Short | None = None  # a passage's or a section's id, in place of URLs
    keep_html: bool = False
    outline: bool = Field(False, exclude_if=not_, description="List the headings in place of the text")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if not (self.urls or self.around or self.more):
            raise BadRequest(
                "bad_request", "There is nothing to fetch. Give a URL, or a passage's id as `around`."
            )
        if (self.goal or self.more) and (self.offset or self.around or self.outline):
            message = "`offset`, `around` and `outline` read a page in order. Leave out the goal and `more`."
            raise BadRequest("bad_request", message)
        return self


class QueryRequest(_Hinted):
    kind: Literal["query"] = "query"
    goal: GoalText = ""
    sites: Annotated[tuple[SiteText, ...], Field(max_length=MAX_SITES), BeforeValidator(_several)] = ()


class IndexRequest(_Request):
    kind: Literal["index"] = "index"
    url: Url
    max_pages: Annotated[int, Field(ge=1, le=10_000_000)] = 50_000
    max_depth: Depth | None = None
    max_similar: Annotated[int, Field(ge=1, le=10_000_000)] = 1000  # URLs that differ only in digits or query
    max_age: Age = 0
    include: Globs = ()
    exclude: Globs = ()
    sitemaps: Literal["include", "skip", "only"] = "include"
    whole_host: bool = False  # not just the start's folder
    keep_html: bool = False
    source: Source = None


class SearchRequest(_Live):
    kind: Literal["search"] = "search"
    goal: QueryText = Field(validation_alias=AliasChoices("query", "goal"))
    limit: Annotated[int, Field(ge=1, le=MAX_HITS)] = 10
    read: bool = False
    max_pages: Annotated[int, Field(ge=1, le=MAX_HITS)] = 5  # of the hits, to read
    include_domains: Domains = ()
    exclude_domains: Domains = ()
    recency: Recency | None = None
    providers: Providers = PROVIDERS

    @property
    def query(self) -> Query:
        return Query(self.goal, self.include_domains, self.exclude_domains, self.recency)


class ResearchRequest(_Live):
    kind: Literal["research"] = "research"
    goal: GoalText = Field(validation_alias=AliasChoices("topic", "goal"))
    questions: Annotated[
        tuple[QueryText, ...], Field(max_length=MAX_QUESTIONS), BeforeValidator(_several)
    ] = ()
    sites: Annotated[tuple[SiteText, ...], Field(max_length=10), BeforeValidator(_several)] = ()
    max_tokens: Annotated[int, Field(ge=0, le=MAX_TOKENS), AfterValidator(_budget)] = 4000
    max_pages: Annotated[int, Field(ge=1, le=1000)] = 15  # for each crawl
    max_seconds: Seconds = 120  # for finding the evidence
    providers: Providers = PROVIDERS
    llm: bool = True  # if one is set up


class SiteName(BaseModel):
    name: Short


LiveRequest = CrawlRequest | FetchRequest | LinksRequest | MapRequest
Request = LiveRequest | QueryRequest | IndexRequest | SearchRequest | ResearchRequest

_ANY_REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="kind")])


def stored_request(data: Mapping[str, Any]) -> Request:
    return _ANY_REQUEST.validate_python(data)


def checked(model: type[R], **fields: Any) -> R:
    """Build a request, or say in one line what is wrong with it."""
    try:
        return model(**fields)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:3])
        raise BadRequest("bad_request", "; ".join(faults) + ".") from None


def start_urls(request: Request) -> tuple[str, ...]:
    if isinstance(request, FetchRequest):
        first: dict[str, str] = {}
        for url in request.urls:  # which may name several sections of one page
            first.setdefault(route_key(url) or url, url)
        return tuple(first.values())
    return () if isinstance(request, QueryRequest | SearchRequest | ResearchRequest) else (request.url,)


def goal_key(goal: str | None) -> str | None:
    """Case, spacing and a closing question mark do not make another goal."""
    if goal is None:
        return None
    plain = _printable(unicodedata.normalize("NFKC", goal)).casefold().rstrip("?.。 ")
    return hashlib.sha256(plain.encode()).hexdigest()
