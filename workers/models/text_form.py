"""A result as an agent reads it. Lines from pages start with ">", and all others are ours."""

from collections.abc import Iterator, Mapping
from datetime import UTC

from ranking import layout
from ranking.passages import Excerpt
from workers.models.durations import in_words
from workers.models.result_data import Link, Page, Passage, ResultData, Searched, SiteHealth

MAX_LINE_CHARS = 240

STOPS = {
    "max_pages": "the page budget ended",
    "max_seconds": "the time ended",
    "frontier_empty": "no link was left",
    "weak_links": "only weak links were left (precise follows them)",
    "cancelled": "it was cancelled",
}


def render(result: ResultData) -> str:
    if result.error:
        return f"Job {result.id} failed: {result.error.message}"
    ending = "\n".join(filter(None, [*_remarks(result), _outcome(result), _footer(result)]))
    if result.report:
        return f"{result.report.markdown}\n\n{ending}"
    shows_links = result.kind in ("links", "map") or (result.kind == "search" and not result.passages)
    pages = {page.url: page for page in result.pages}
    blocks = [
        layout.render(
            _excerpt(passage, pages[passage.url.partition("#")[0]], result) for passage in result.passages
        ),
        *(page_block(page) for page in result.pages if page.markdown),
        "\n".join(map(link_line, result.links)) if shows_links else "",
        ending,
    ]
    return "\n\n".join(filter(None, blocks))


def page_note(page: Page, kind: str) -> str:
    """Live results are fresh unless they say otherwise. A query's may be of any age."""
    if not page.stale and kind != "query":
        return ""
    return f"{'STALE, site down; ' if page.stale else ''}checked {page.checked_at:%Y-%m-%d %H:%M} UTC"


def page_block(page: Page) -> str:
    assert page.window and page.markdown is not None
    window, note = page.window, page_note(page, "fetch")
    text = "\n".join(piece.strip("\n") for piece in (window.prefix, page.markdown, window.suffix) if piece)
    lines = [
        f"# {_line(page.title, 80) or 'Untitled'}" + (f" ({note})" if note else ""),
        page.url + (f" | {layout.AI_FLAG}" if window.addresses_ai else ""),
        layout.quote(text),
    ]
    if window.end < window.length:
        lines.append(f"Cut at {window.end} of {window.length} characters. Read on with offset {window.end}.")
    return "\n".join(lines)


def link_line(link: Link) -> str:
    score = "" if link.score is None else f"{link.score:.2f} "
    words = " | ".join(filter(None, (_line(link.title, 80), _line(link.summary, 160))))
    return f"- {score}{'%20'.join(link.url.split())}" + (f" > {words}" if words else "")


def health_line(name: str, health: SiteHealth) -> str:
    at = health.last_good_at
    last_good = f"last good crawl {at.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if at else "no good crawl yet"
    return f"Site {name} is {health.state} ({last_good}). {health.cause}".rstrip()


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(
        f"{count:,} {reason}" for reason, count in sorted(counts.items(), key=lambda pair: -pair[1])
    )


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _excerpt(passage: Passage, page: Page, result: ResultData) -> Excerpt:
    return Excerpt(
        page.url,
        page.title,
        passage.url.partition("#")[2],
        tuple(passage.heading_path),
        **passage.model_dump(include={"text", "start", "end", "prefix", "suffix", "score", "addresses_ai"}),
        note=page_note(page, result.kind),
    )


def _remarks(result: ResultData) -> Iterator[str]:
    """As many as fit in a small share of the budget. A byte is a token at worst."""
    room = result.stats.max_tokens // 2 or 4000
    remarks = list(_all_remarks(result))
    for place, remark in enumerate(remarks):
        room -= len(remark.encode())
        if room < 0:
            yield f"{plural(len(remarks) - place, 'more note')} in the JSON form."
            return
        yield remark


def _all_remarks(result: ResultData) -> Iterator[str]:
    stats = result.stats
    for problem in stats.degraded:
        yield _line(f"Note: {problem.message} {problem.url or ''}")
    if result.kind != "query":  # a query lists these under `degraded`, and only a query misses pages
        for name, health in {page.site: page.site_health for page in result.pages}.items():
            if health and health.state in ("held", "failing"):
                yield _line(f"Note: {health_line(name, health)}")
    if stats.needs_js_urls:
        yield _line(f"{plural(len(stats.needs_js_urls), 'page')} had no text without JavaScript.")
    if result.kind == "crawl" and result.links:
        yield "Best unread links:\n" + "\n".join(map(link_line, result.links))
    if result.kind == "index" and stats.skipped:
        yield f"Skipped: {counted(stats.skipped)}."
    elif result.kind in ("crawl", "map") and result.verdict != "answered" and stats.skipped.get("robots"):
        yield f"robots.txt kept us from {plural(stats.skipped['robots'], 'page')}."
    if result.kind in ("fetch", "search"):
        yield from (_line(f"Failed: {problem.url}: {problem.message}") for problem in stats.failed)
    elif stats.failures:
        yield f"Failed: {counted(stats.failures)}."
    if left_out := sum(1 for page in result.pages if page.window and not page.markdown):
        yield f"{plural(left_out, 'page')} had no text left, or no room in the budget."


def _outcome(result: ResultData) -> str:
    if result.progress:
        return (
            f"Job {result.id} is {result.status}. Ask for its result again. {result.progress.notice}".strip()
        )
    stop = result.stats.stopped_because
    is_worth_saying = stop in STOPS and (stop != "frontier_empty" or result.kind == "crawl")
    words = [
        _providers(result.searched) if result.searched else "",
        f"Verdict: {result.verdict.replace('_', ' ')}." if result.verdict else "",
        f"Stopped because {STOPS[stop]}." if stop and is_worth_saying else "",
    ]
    return " ".join(filter(None, words))


def _providers(searched: Searched) -> str:
    outcomes = (f"{each.provider} {each.outcome.replace('_', ' ')}" for each in searched.attempts)
    return f"Search{' (cached)' if searched.cached else ''}: {', '.join(outcomes)}."


def _footer(result: ResultData) -> str:
    stats = result.stats
    sources = {
        "fetched": stats.pages_fetched,
        "revalidated": stats.pages_revalidated,
        "reused": stats.pages_reused,
    }
    pages = plural(stats.pages_read, "page")
    if stats.pages_fetched < stats.pages_read and result.kind != "query":
        pages += f" ({counted({source: count for source, count in sources.items() if count})})"
    seconds = f"{stats.seconds:.1f} s" if stats.seconds < 120 else in_words(stats.seconds)
    if result.kind == "index":
        return f"{result.site or 'Crawl'}: {pages}, {seconds}"
    if result.kind == "search" and not stats.pages_read:
        return f"{plural(len(result.links), 'hit')}, {stats.tokens_returned:,} tokens, {seconds}"
    if stats.decisions:
        seconds += f", {plural(stats.decisions.calls, 'Jev call')} for ${stats.decisions.usd:.5f}"
    return f"{pages}, {stats.tokens_read:,} tokens read, {stats.tokens_returned:,} returned, {seconds}"


def _line(text: str, limit: int = MAX_LINE_CHARS) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
