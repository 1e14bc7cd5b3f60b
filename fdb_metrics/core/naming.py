"""What of a user's object or secret may appear in a signature or a message."""

from collections.abc import Iterable

SHORTEST_SECRET = 8  # less is a placeholder


def name_of(thing: object) -> str:
    return getattr(thing, "__name__", type(thing).__name__)


def without_secrets(text: str, secrets: Iterable[str | None]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[redacted]") if secret and len(secret) >= SHORTEST_SECRET else text
    return text
