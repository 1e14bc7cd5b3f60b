"""Whether an argument has the expected value."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

_NUMBER = re.compile(r"[$€£]?\s*(-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
_SEPARATORS = re.compile(r"^the\s+|[\s_'\u2019]|(?<=.)-|(?<!\d)[.,]|[.,](?!\d)")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_LONGEST_DATE = 40


def is_identical(expected: Any, actual: Any) -> bool:
    """Strings are compared without regard to case, outer spaces, or underscores for spaces."""
    first, second = (v.lower().strip().replace("_", " ") if isinstance(v, str) else v for v in (expected, actual))
    return bool(first == second)


def is_equivalent(expected: Any, actual: Any) -> bool:
    """The same value, in another type or spelling."""
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        return expected.keys() == actual.keys() and all(is_equivalent(expected[key], actual[key]) for key in expected)
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(is_equivalent, expected, actual))
    if isinstance(expected, str) and isinstance(actual, str):
        if _DATE.search(expected) and (wanted := _date(expected)) and (given := _date(actual)):
            return wanted[1:] == given[1:] and (wanted[0] == given[0] or None in (wanted[0], given[0]))
        return _SEPARATORS.sub("", expected.strip().casefold()) == _SEPARATORS.sub("", actual.strip().casefold())
    return bool(_typed(expected) == _typed(actual))


def _typed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    number = _NUMBER.fullmatch(value.strip())
    return float(number[1].replace(",", "")) if number else _TRUTHS.get(value.strip().lower(), value)


def _date(text: str) -> tuple[int | None, int, int] | None:
    """The year if it is given, the month and the day. What two different defaults agree on was in the text."""
    from dateutil import parser

    if len(text) > _LONGEST_DATE:
        return None
    try:
        one, two = (parser.parse(text, default=datetime(*day), ignoretz=True) for day in ((2000, 1, 1), (2004, 3, 3)))
    except (ValueError, ArithmeticError):
        return None
    if (one.month, one.day) != (two.month, two.day):
        return None
    return one.year if one.year == two.year else None, one.month, one.day
