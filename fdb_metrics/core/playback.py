"""What the runner noted while a sample was played, and what scoring makes of it."""

from fdb_metrics.core.measures import Measure
from fdb_metrics.core.samples import Finding, Played

MEASURES = (Measure("cut_off_rate", "cut_off", is_rate=True), Measure("unspoken_rate", "unspoken", is_rate=True))
_NOTES = {
    "cut_off": "The recording ended before the model's reply did.",
    "unspoken": "That reply had not yet begun, so it counts as silence.",
    "fell_behind": "The model did not keep up with real time.",
}


def finding_of(played: Played) -> Finding:
    """How fast the machine was is no metric, so that a run on the audio clock always scores the same."""
    flags = tuple(name for name in _NOTES if getattr(played, name))
    metrics = {measure.of: int(getattr(played, measure.of)) for measure in MEASURES}
    return Finding(
        {**metrics}, " ".join(map(_NOTES.__getitem__, flags)), flags, {"real_time_factor": played.real_time_factor}
    )
