"""Fills a token budget with the best passages."""

from collections.abc import Callable, Iterable

from ranking.layout import render
from ranking.passages import Candidate, Excerpt

Scored = tuple[Candidate, float]


def trim(ranked: Iterable[Scored], max_tokens: int, count_tokens: Callable[[str], int]) -> list[Excerpt]:
    """Excerpts, best first, whose text form holds at most `max_tokens` (0: no limit)."""
    chosen: list[Scored] = []
    seen: set[str] = set()
    misfits = 0
    for candidate, score in ranked:
        key = " ".join(candidate.text.split())
        if key in seen or not key:
            continue
        if max_tokens and count_tokens(render(_excerpts([*chosen, (candidate, score)]))) > max_tokens:
            misfits += 1
            if misfits == 4:
                break
            continue
        seen.add(key)
        chosen.append((candidate, score))
    return _excerpts(chosen)


def _excerpts(chosen: list[Scored]) -> list[Excerpt]:
    runs: list[list[Scored]] = []
    for scored in sorted(chosen, key=lambda scored: (scored[0].url, scored[0].start)):
        if runs and _continues(runs[-1][-1][0], scored[0]):
            runs[-1].append(scored)
        else:
            runs.append([scored])
    return sorted(map(_excerpt, runs), key=lambda excerpt: -excerpt.score)


def _continues(last: Candidate, following: Candidate) -> bool:
    touches = last.url == following.url and last.start + len(last.text) == following.start
    return touches and last.heading_path == following.heading_path


def _excerpt(run: list[Scored]) -> Excerpt:
    first, last = run[0][0], run[-1][0]
    text = "".join(candidate.text for candidate, _ in run)
    return Excerpt(
        first.url,
        first.title,
        first.anchor,
        first.heading_path,
        text,
        first.start,
        first.start + len(text),
        first.prefix,
        last.suffix,
        max(score for _, score in run),
        any(c.addresses_ai for c, _ in run),
        first.note,
    )
