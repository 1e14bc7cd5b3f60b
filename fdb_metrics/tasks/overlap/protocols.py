"""The rules on which the two protocols of v1.5 differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fdb_metrics.core.samples import Metrics
from fdb_metrics.core.words import Words
from fdb_metrics.tasks.overlap import outliers, prosody, timing


@dataclass(frozen=True)
class OverlapProtocol:
    intervals: timing.Rule
    pace: Callable[[Words], Metrics]
    trimmed: Callable[[Sequence[float]], list[float]]
    measures_silence: bool  # whether a part with no speech still gets a pitch and an intensity
    needs_clean_output: bool  # for a behaviour label
    share_decimals: int | None


PROTOCOLS = {
    "corrected": OverlapProtocol(
        timing.at_the_overlap, prosody.pace_while_speaking, outliers.by_rank, False, False, None
    ),
    "official": OverlapProtocol(timing.anywhere, prosody.pace_with_pauses, outliers.by_percentile, True, True, 2),
}
