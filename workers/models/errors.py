"""The errors that callers see."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawler.errors import CrawlError
from ranking.errors import RankingError
from store.errors import StoreError


class GoalcrawlError(Exception):
    """`code` is stable, and the message names the cause and the remedy."""

    def __init__(self, code: str, message: str, retry_after_s: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retry_after_s = retry_after_s  # if a site has asked for a pause

    def __reduce__(self) -> tuple[type["GoalcrawlError"], tuple[str, str, int | None]]:
        return type(self), (self.code, self.message, self.retry_after_s)


class BadRequest(GoalcrawlError):
    """The call itself is wrong, and would fail again as it is."""


class NotFound(GoalcrawlError):
    """No job, site, watch or passage goes by that name."""


EXPLAINED = (GoalcrawlError, CrawlError, RankingError, StoreError)


@contextmanager
def translated() -> Iterator[None]:
    """Each package has errors of its own, and callers need know only these."""
    try:
        yield
    except (CrawlError, RankingError, StoreError) as error:
        raise public_error(error) from None


def public_error(error: GoalcrawlError | CrawlError | RankingError | StoreError) -> GoalcrawlError:
    kind = BadRequest if error.code.startswith("bad_") else GoalcrawlError
    return kind(error.code, error.message, getattr(error, "retry_after_s", None))
