"""What one module scores and reports."""

from dataclasses import dataclass

from fdb_datasets.citations import FDB_V1
from fdb_metrics.core import playback
from fdb_metrics.tasks.overlap import prosody


@dataclass(frozen=True)
class Scope:
    tasks: tuple[str, ...]
    keys: tuple[str, ...]
    citation: str = FDB_V1
    prosody: bool = False  # whose keys depend on the quality model

    def reports(self, key: str) -> bool:
        """A key's breakdowns and its paired test come with it."""
        if any(key == measure.key for measure in playback.MEASURES):
            return True
        return prosody.is_key(key) if self.prosody else key.partition("[")[0].removesuffix("_difference") in self.keys
