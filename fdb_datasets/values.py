"""Checking JSON-like values against types."""

from typing import Annotated, Any

import msgspec

from fdb_datasets.errors import BadInput

# The bounds also keep NaN and infinity out.
Seconds = Annotated[float, msgspec.Meta(ge=-3600, le=3600)]
MAX_ITEMS = 20_000  # words or spans of one clip


def checked(value: Any, schema: Any, expected: str) -> Any:
    """Convert `value`, which may hold NumPy or torch numbers, to `schema`."""
    try:
        return msgspec.convert(msgspec.to_builtins(value, enc_hook=_as_list), schema, strict=False)
    except (msgspec.ValidationError, TypeError, RecursionError, UnicodeError) as error:
        raise BadInput(f"not {expected}: {error}") from error


def _as_list(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"unexpected {type(value).__name__}")
    return value.tolist()
