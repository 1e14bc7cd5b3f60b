"""Errors whose message is meant for the user."""


class FdbError(ValueError):
    """Something that the user can put right. The message names the cause."""


class BadInput(FdbError):
    """A file or value that cannot be read as what it should be."""


class Unavailable(FdbError):
    """Data or a model that could not be fetched."""


def http_status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def cause_of(error: Exception) -> str:
    """Of a failed request. The error's own message may hold a URL with a secret in it."""
    return f"HTTP {status}" if (status := http_status(error)) else type(error).__name__
