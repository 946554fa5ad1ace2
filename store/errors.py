"""Why the store cannot be used."""


class StoreError(Exception):
    """`code` is stable, and the message names the cause and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    @property
    def is_transient(self) -> bool:
        return self.code == "store_unavailable"
