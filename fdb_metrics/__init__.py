"""Full-duplex voice metrics. Importing this package makes `evaluate.load("fdb_takeover")` and `load_dataset` work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fdb_datasets import FdbError, __version__
from fdb_metrics.modules import register

if TYPE_CHECKING:
    from fdb_metrics.agents.session import Endpointing
    from fdb_metrics.agents.turn_taking import TurnTaker
    from fdb_metrics.runs.evaluator import FullDuplexEvaluator
    from fdb_metrics.runs.folder_scoring import score_folder
    from fdb_metrics.runs.generation import generate

__all__ = [
    "Endpointing",
    "FdbError",
    "FullDuplexEvaluator",
    "TurnTaker",
    "__version__",
    "generate",
    "register",
    "score_folder",
]

_ON_FIRST_USE = {  # to keep `fdb --help` instant
    "Endpointing": "agents.session",
    "FullDuplexEvaluator": "runs.evaluator",
    "TurnTaker": "agents.turn_taking",
    "generate": "runs.generation",
    "score_folder": "runs.folder_scoring",
}

register()


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
