"""Which passages answer a watched goal, and which differences between two runs are news."""

import re
from collections.abc import Sequence
from typing import Any

from crawler.urls import page_key
from ranking.passages import Excerpt
from workers.models.results import Passage, Result
from workers.pages.locate import word_diff
from workers.pages.snapshots import PageSnapshot
from workers.watches.verify import PassageCheck

MAX_PASSAGES = 3
MIN_SCORE = 0.5
NEAR_THE_BEST = 0.8

_STAMP = re.compile(
    r"^\W*(?:(?:this )?(?:page|document) (?:was )?)?(?:last )?"
    r"(?:updated|modified|edited|reviewed|generated|built|最后更新|最后修改|最終更新)(?:\b|(?<=[^\x00-\x7f]))"
    r"(?=.{0,40}(?:\d{4}|\d:\d\d|ago)).{0,80}$",
    re.IGNORECASE | re.MULTILINE,
)


def answering(result: Result, snapshots: Sequence[PageSnapshot]) -> list[Passage]:
    """The best passage and its close seconds. The rest of a result is context, and comes and goes."""
    if result.verdict == "not_found" or not result.passages:
        return []
    by_key = {page_key(snapshot.url): snapshot for snapshot in snapshots}
    best, *others = result.passages[:MAX_PASSAGES]
    chosen = [best, *(other for other in others if other.score >= max(MIN_SCORE, NEAR_THE_BEST * best.score))]
    return [
        _whole_lines(passage, by_key[page_key(passage.url)], passage.start, passage.end) for passage in chosen
    ]


def compare(
    sightings: Sequence[PassageCheck], now_answering: Sequence[Passage], earlier: Sequence[PageSnapshot]
) -> tuple[list[Passage], list[dict[str, Any]]]:
    """Returns the passages to watch from now on, and the changes."""
    answer, changes = [], []
    for sighting in sightings:
        old, seen = sighting.cited, sighting.verification()
        if not (sighting.snapshot and sighting.found):
            changes.append(_change("gone", old, old.text, ""))
            continue
        placed = old.model_copy(update={"url": seen.url, "heading_path": seen.heading_path})
        new = _whole_lines(placed, sighting.snapshot, sighting.found.start, sighting.found.end)
        answer.append(new)
        if _substance(old.text) != _substance(new.text):
            changes.append(_change("edited", new, old.text, new.text))
        elif seen.status == "moved":
            changes.append(_change("moved", new, old.text, new.text))
    for passage in now_answering:
        if not any(_overlap(passage, kept) for kept in answer) and (_is_new(passage, earlier)):
            answer.append(passage)
            changes.append(_change("found", passage, "", passage.text))
    return answer, changes


def _is_new(passage: Passage, earlier: Sequence[PageSnapshot]) -> bool:
    """Text that was there last time has only changed its rank."""
    text = _substance(passage.text)
    return passage.score >= MIN_SCORE and not any(
        text in _substance(snapshot.document.markdown) for snapshot in earlier
    )


def _whole_lines(passage: Passage, snapshot: PageSnapshot, start: int, end: int) -> Passage:
    """So that a sentence added to a paragraph of the answer counts as an edit."""
    markdown = snapshot.document.markdown
    start = markdown.rfind("\n", 0, start) + 1
    end = (markdown + "\n").index("\n", start + len(markdown[start:end].rstrip()))
    text = markdown[start:end]
    passage_id = Excerpt(snapshot.url, "", "", (), text, start, end).id
    return passage.model_copy(update={"id": passage_id, "text": text, "start": start, "end": end})


def _overlap(one: Passage, other: Passage) -> bool:
    return page_key(one.url) == page_key(other.url) and one.start < other.end and other.start < one.end


def _substance(text: str) -> str:
    return " ".join(_STAMP.sub("", text).split())


def _change(kind: str, place: Passage, before: str, after: str) -> dict[str, Any]:
    diff = "" if kind == "moved" else word_diff(before, after)
    return {
        "kind": kind,
        "url": place.url,
        "heading_path": place.heading_path,
        "before": before,
        "after": after,
        "diff": diff,
    }
