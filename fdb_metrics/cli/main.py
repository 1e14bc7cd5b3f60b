"""Running a command, and turning whatever ends it into a message and an exit status."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from fdb_datasets import FdbError
from fdb_metrics.cli.arguments import build_parser

_HOMES = {
    "scoring": ("score",),
    "running": ("run", "demo"),
    "reporting": ("compare", "report", "app"),
    "downloading": ("data",),
    "publishing": ("export", "upload", "card"),
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(build_parser().parse_args(argv))
    from fdb_metrics.cli.messages import WarningHandler, say

    atexit.register(gc.freeze)  # with torch loaded, collecting garbage on the way out takes most of a second
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the table has arrows, which a legacy code page lacks
    handler = WarningHandler()
    loggers = [logging.getLogger(package) for package in ("fdb_datasets", "fdb_metrics")]
    for logger in loggers:
        logger.addHandler(handler)
    try:
        name = arguments.pop("command")
        module = next(import_module(f"{__package__}.{home}") for home, names in _HOMES.items() if name in names)
        return int(getattr(module, name)(**arguments))
    except BrokenPipeError:
        os._exit(141)
    except (FdbError, OSError) as error:
        say(f"error: {error}")
        return 2
    except MemoryError:
        say("error: out of memory. Whatever had finished is kept, so the same command goes on from there.")
        return 2
    except KeyboardInterrupt:
        say("interrupted")
        os._exit(130)  # a normal exit would wait for the worker threads, which may be downloading weights
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
