"""When a goal's crawl ends, judged from the ranker's verdicts and the links that are still unread."""

from bisect import bisect
from collections.abc import Collection
from typing import Literal

from crawler.frontier.frontier import FrontierStats

# Chances that the answer's page is still unread. All are set by hand.
DOUBTS = (0.4, 0.7)  # for each of these that is passed, an answer must hold for one more window
TOO_LOW_TO_GO_ON = 0.1  # below this even an uncertain answer ends the crawl
TOO_GOOD_TO_PASS = 0.25  # one such link is followed even then: a list of titles can pass for an answer
MIN_SHARE_TO_GIVE_UP = 2 / 3  # of the page budget


def deciding_windows(window: int, stats: FrontierStats, *, has_open_requests: bool) -> range:
    """The windows whose verdicts decide. While good links are left, fetching runs ahead of ranking."""
    lag = max(bisect(DOUBTS, stats.unread), has_open_requests)
    if window <= lag:
        return range(0)
    return range(window - lag, window + (0 if lag else 1))


def stop_reason(
    verdicts: Collection[str], stats: FrontierStats, *, pages_read: int, pages_left: int, may_give_up: bool
) -> Literal["answered", "weak_links"] | None:
    if set(verdicts) == {"answered"} and stats.best < TOO_GOOD_TO_PASS:
        return "answered"
    # With nothing found at all, weak links are the only hope. A site that fits in the budget is read whole.
    gives_up = (
        may_give_up
        and set(verdicts) == {"uncertain"}
        and pages_read >= MIN_SHARE_TO_GIVE_UP * (pages_read + pages_left)
        and stats.unread < TOO_LOW_TO_GO_ON
        and stats.pages > pages_left > 0
    )
    return "weak_links" if gives_up else None
