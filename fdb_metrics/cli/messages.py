"""What a command tells its user beside its result."""

import logging
import sys

from fdb_metrics.report.terminal import printable


def say(message: str) -> None:
    print(printable(f"fdb: {message}"), file=sys.stderr)


class WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
