"""Commands that start without a URL."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

from goalcrawl.cli import flags
from goalcrawl.cli.crawl import ask
from goalcrawl.cli.output import show

app = typer.Typer()

Providers = Annotated[
    list[str] | None, Option("--provider", help="Ask only searxng, or only tavily.", metavar="NAME")
]


@app.command()
def search(
    context: typer.Context,
    query: Annotated[str, Argument(help="What you want to know. It is sent to the search provider.")],
    read: Annotated[
        bool, Option("--read", help="Read the best hits, and print the passages that answer.")
    ] = False,
    limit: Annotated[int, Option(help="List at most this many hits.")] = 10,
    max_pages: Annotated[int, Option(help="With --read, read this many hits.")] = 5,
    include_domains: Annotated[
        list[str] | None, Option("--include-domain", help="Only hits from here. May be repeated.")
    ] = None,
    exclude_domains: Annotated[
        list[str] | None, Option("--exclude-domain", help="No hits from here. May be repeated.")
    ] = None,
    recency: Annotated[
        Literal["day", "week", "month", "year"] | None, Option(help="Only pages this recent.")
    ] = None,
    providers: Providers = None,
    keywords: flags.Keywords = None,
    max_tokens: flags.MaxTokens = 2000,
    precise: flags.Precise = False,
    max_seconds: flags.MaxSeconds = 45,
    max_age: flags.MaxAge = "1h",
    no_store: flags.NoStore = False,
    detach: flags.Detach = False,
    as_json: flags.Json = False,
) -> None:
    """Search the web with SearXNG or Tavily, and rerank the hits."""
    show(ask("search", context), as_json)


@app.command()
def research(
    context: typer.Context,
    topic: Annotated[str, Argument(help="What the report is about.")],
    questions: Annotated[
        list[str] | None,
        Option("--question", "-q", help="Ask this, in place of splitting the topic. May be repeated."),
    ] = None,
    sites: Annotated[
        list[str] | None,
        Option(
            "--site", "-s", help="A stored site's name, or a URL, in place of a web search. May be repeated."
        ),
    ] = None,
    llm: Annotated[bool, Option(help="Let the model at GOALCRAWL_LLM_URL, if set, split and write.")] = True,
    providers: Providers = None,
    keywords: flags.Keywords = None,
    max_tokens: flags.MaxTokens = 4000,
    max_pages: Annotated[int, Option(help="Read at most this many pages in each crawl.")] = 15,
    max_seconds: flags.MaxSeconds = 120,
    precise: flags.Precise = False,
    max_age: flags.MaxAge = "1h",
    detach: flags.Detach = False,
    as_json: flags.Json = False,
) -> None:
    """Write a Markdown report on a topic, with a citation for each statement."""
    show(ask("research", context), as_json)
