"""Why the store cannot be used."""


class StoreError(Exception):
    """`code` is stable, and the message names the cause and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[type["StoreError"], tuple[str, str]]:
        """Celery replaces an error that cannot be pickled, and then logs it as unexpected."""
        return type(self), (self.code, self.message)

    @property
    def is_transient(self) -> bool:
        return self.code == "store_unavailable"
