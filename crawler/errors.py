"""Why a URL gave no page."""


class CrawlError(Exception):
    """A URL that failed. `code` is stable, and the message names the cause and the remedy."""

    def __init__(self, code: str, message: str, url: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.url = url


class Skipped(CrawlError):
    """A URL left unread by a rule, such as robots.txt or a size limit. Asking again would not help."""


class Gone(CrawlError):
    """The server says that there is no such page."""


class Unavailable(CrawlError):
    """The server is down or too slow, which says nothing about the page."""


class Transient(Unavailable):
    """A broken connection, worth another try at once."""
