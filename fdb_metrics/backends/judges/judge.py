"""Turning the `judge=` option into something that can be asked."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fdb_datasets.errors import FdbError
from fdb_metrics.core.naming import name_of
from fdb_metrics.core.options import Options

Messages = list[dict[str, str]]


class NoReply(Exception):
    """The request failed, after whatever retries were allowed."""


class Refused(NoReply):
    """No other request would fare better."""


class CutOff(Exception):
    """A reply came, but not whole."""


@dataclass(frozen=True)
class Judge:
    ask: Callable[[Messages], Any]
    name: str  # for the signature
    key: tuple[object, ...] | None = None  # None: it has no identity that outlasts this process, so is never cached
    concurrency: int = 1


def judge_for(choice: Any, options: Options, url: str | None = None) -> Judge:
    from fdb_metrics.backends.judges import endpoint, local

    if isinstance(choice, str | os.PathLike):
        name = os.fspath(choice)
        prefix, _, model = name.partition(":")
        if url:
            return endpoint.at_url(name, url, options)
        if prefix in endpoint.PROVIDERS and model:
            return endpoint.at_provider(prefix, model, options)
        if prefix == "transformers" or "/" in name or Path(name).is_dir():
            return local.named(name.removeprefix("transformers:"), options)
        return endpoint.at_provider("openai", name, options)
    if "transformers" in sys.modules and hasattr(choice, "save_pretrained"):
        return local.loaded(choice, options)
    if not callable(choice):
        raise FdbError(f"judge= takes a model's name or folder, a pipeline, a loaded model or a callable: {choice!r}")
    return from_callable(choice, choice, options)


def from_callable(ask: Callable[[Messages], Any], original: Any, options: Options) -> Judge:
    def ask_safely(messages: Messages) -> Any:
        try:
            return ask(messages)
        except Exception as error:  # the user's code may wrap any client, and its message may hold a key
            raise NoReply(f"the callable raised {type(error).__name__}") from error

    key = getattr(original, "cache_key", None)
    name = f"callable:{key or name_of(original)}"
    return Judge(ask_safely, name, None if key is None else (name,), options.judge_concurrency or 1)
