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


class Redirected(Skipped):
    """A redirect that the caller will follow in its own time."""

    def __init__(self, url: str, target: str, *, is_permanent: bool) -> None:
        super().__init__("redirect", f"{url} redirects to {target}.", url)
        self.target = target
        self.is_permanent = is_permanent


class Gone(CrawlError):
    """The server says that there is no such page."""


class Unavailable(CrawlError):
    """The server is down or too slow, which says nothing about the page."""


class Transient(Unavailable):
    """A broken connection, worth another try at once."""
