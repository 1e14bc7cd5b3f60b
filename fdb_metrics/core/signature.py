"""The string that says how a result was made."""

import hashlib
from collections.abc import Iterable, Sequence

from fdb_datasets import __version__
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Reference, Verdict


def labels_digest(reference: Reference) -> str:
    """Covers what the rules read, so a folder and the same rows of a dataset get the same digest."""
    labels = (reference.task, [tuple(event) for event in reference.events], reference.distribution)
    return hashlib.sha256(repr(labels).encode()).hexdigest()


def signature(options: Options, verdicts: Sequence[Verdict]) -> str:
    labels = "".join(sorted(verdict.labels for verdict in verdicts))
    parts = {
        "fdb-eval": __version__,
        "protocol": options.protocol,
        "backchannel_seconds": options.backchannel_seconds,
        "backchannel_words": options.backchannel_words,
        "data": hashlib.sha256(labels.encode()).hexdigest()[:10],
        "asr": _joined(name for verdict in verdicts for name in verdict.asr),
        "detector": _joined(verdict.detector for verdict in verdicts),
        "judge": "none",
        "clock": "recorded",
        "lead_in": f"{options.lead_in:g}",
        "channel": options.channel,
    }
    return "|".join(f"{key}:{value}" for key, value in parts.items() if value is not None)


def _joined(names: Iterable[str | None]) -> str:
    return "+".join(sorted({name for name in names if name})) or "none"
