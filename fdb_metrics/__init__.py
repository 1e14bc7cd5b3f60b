"""Full-duplex voice metrics. Importing this package makes `evaluate.load("fdb_takeover")` and `load_dataset` work."""

from typing import TYPE_CHECKING, Any

from fdb_datasets import FdbError, __version__
from fdb_metrics.modules import register

if TYPE_CHECKING:
    from fdb_metrics.runs.folder_scoring import score_folder

__all__ = ["FdbError", "__version__", "register", "score_folder"]

register()


def __getattr__(name: str) -> Any:
    if name == "score_folder":  # imported on first use, to keep `fdb --help` instant
        from fdb_metrics.runs.folder_scoring import score_folder

        return score_folder
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
