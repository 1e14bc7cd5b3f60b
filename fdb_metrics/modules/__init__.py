"""The `evaluate` modules, and the hook that lets `evaluate.load` find them by name."""

from functools import cache, wraps
from types import ModuleType
from typing import Any

import wrapt

from fdb_datasets import __version__

NAMES = (
    "fdb_takeover",
    "fdb_latency",
    "fdb_backchannel",
    "fdb_interruption",
    "fdb_overlap_behavior",
    "fdb_overlap_latency",
    "fdb_prosody",
    "fdb_dialogue",
    "fdb_tool_use",
    "indic_fdb",
    "duplex_mpe",
)


@cache
def register() -> None:
    """Teach `evaluate` our names, now or whenever it is imported: that import takes seconds."""
    wrapt.register_post_import_hook(_install, "evaluate")


def _install(evaluate: ModuleType) -> None:
    stock = evaluate.loading.evaluation_module_factory

    @wraps(stock)
    def evaluation_module_factory(path: str, *args: Any, **kwargs: Any) -> Any:
        if path in NAMES:
            return evaluate.loading.ImportableModule(f"{__name__}.{path}.{path}", __version__)
        return stock(path, *args, **kwargs)

    evaluate.loading.evaluation_module_factory = evaluation_module_factory
