"""A user's own agent: an object, a class or a factory, given as it is or as `module:name`."""

import copy
import importlib
import inspect
import os
import runpy
import sys
from collections.abc import Callable, Mapping
from functools import partial, reduce
from pathlib import Path
from typing import Any

from fdb_datasets.errors import FdbError
from fdb_metrics.agents import Agent

HOW_TO_WRAP = (
    "To wrap a model yourself, write a class with a sampling rate `sr` and a method `feed(chunk)` that returns as much "
    "audio as it is given, or pass a reply function to fdb_metrics.TurnTaker. Then name it as module:factory "
    "(see docs/models.md)."
)


def imported(name: str) -> Any:
    """`module:attribute` or `file.py:attribute`. As with `python -m`, the current folder is searched."""
    module, _, attribute = name.rpartition(":")
    folder = str(Path(module).absolute().parent) if module.endswith(".py") else os.getcwd()
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        first, *rest = attribute.split(".")
        names = runpy.run_path(module) if module.endswith(".py") else vars(importlib.import_module(module))
        if first not in names:
            raise AttributeError(f"{module} has no {first}")
        return reduce(getattr, rest, names[first])
    except Exception as error:
        raise FdbError(f"{name} could not be imported: {type(error).__name__}: {error}") from error


def load(target: Any, config: Mapping[str, Any]) -> Callable[[int], list[Agent]]:
    try:
        make = _maker(target, dict(config))
    except FdbError:
        raise
    except Exception as error:
        raise FdbError(f"The agent could not be set up: {type(error).__name__}: {error}") from error
    return lambda count: [make() for _ in range(count)]


def _maker(target: Any, config: dict[str, Any]) -> Callable[[], Agent]:
    if hasattr(target, "feed") and not inspect.isclass(target):
        copy.deepcopy(target)  # so that an object which cannot be copied is one error, not one per sample
        return partial(copy.deepcopy, target)
    if not callable(target):
        raise FdbError(f"A {type(target).__name__} is not a model that can be played. {HOW_TO_WRAP}")
    parameters = inspect.signature(target).parameters
    if hasattr(target, "feed") and list(parameters)[:1] != ["config"]:
        inspect.signature(target).bind(**config)
        return partial(target, **config)
    if config and not parameters:
        raise FdbError("The agent's factory takes no config.")
    factory = partial(target, config) if parameters else target
    made = factory()
    if hasattr(made, "feed") and not inspect.isclass(made):
        getattr(made, "close", lambda: None)()
        return factory
    if not callable(made):
        raise FdbError(f"The factory returned a {type(made).__name__}, which has no feed(). {HOW_TO_WRAP}")
    return made  # as Duplex-MPE has it: the factory runs once, and returns what makes each fresh model
