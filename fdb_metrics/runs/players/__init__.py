"""How each benchmark is played to an agent."""

from dataclasses import dataclass, field
from typing import Any

from fdb_datasets.audio import Samples


@dataclass
class Take:
    """What came of playing one sample."""

    recordings: dict[str, tuple[Samples, int]]  # by the prediction's field: audio, clean or examiner
    ending: dict[str, Any]
    fields: dict[str, Any] = field(default_factory=dict)  # the prediction's other fields
