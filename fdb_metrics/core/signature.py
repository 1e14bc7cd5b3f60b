"""The string that says how a result was made."""

import hashlib
from collections.abc import Sequence

import msgspec

from fdb_datasets import __version__
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Reference, Verdict


def labels_digest(reference: Reference) -> str:
    """Covers what the rules read, so a folder and the same rows of a dataset get the same digest."""
    labels = (reference.task, [tuple(event) for event in reference.events], reference.distribution)
    try:
        record = b"" if reference.record is None else msgspec.json.encode(reference.record, order="sorted")
    except UnicodeEncodeError:  # half of a surrogate pair, which JSON allows and UTF-8 does not
        record = ascii(reference.record).encode()
    return hashlib.sha256(repr(labels).encode() + record).hexdigest()


def sources(verdicts: Sequence[Verdict], kind: str) -> set[str]:
    return {name for verdict in verdicts for name in verdict.sources.get(kind, ())}


def signature(options: Options, verdicts: Sequence[Verdict]) -> str:
    def named(kind: str) -> str | None:
        return "+".join(sorted(sources(verdicts, kind))).replace("|", "/") or None

    labels = "".join(sorted(verdict.labels for verdict in verdicts))
    parts = {
        "fdb-eval": __version__,
        "protocol": options.protocol,
        "backchannel_seconds": options.backchannel_seconds,
        "backchannel_words": options.backchannel_words,
        "data": hashlib.sha256(labels.encode()).hexdigest()[:10],
        "asr": named("asr") or "none",
        "detector": named("detector") or "none",
        "judge": named("judge") or "none",
        "rubric": named("rubric"),
        "translator": named("translator"),
        "prosody": named("prosody"),
        "outliers": f"{options.outliers}/{options.pair_outliers}" if options.prosody else None,
        **{kind: named(kind) for kind in ("model", "model_asr", "tts", "endpointing", "device", "batch", "seed")},
        **{kind: named(kind) for kind in ("examiner", "playback")},
        "clock": named("clock") or "recorded",
        "pacing": named("pacing"),
        "lead_in": named("lead_in") or f"{options.lead_in:g}",
        "channel": options.channel,
    }
    return "|".join(f"{key}:{value}" for key, value in parts.items() if value is not None)


def parts_of(signature: str) -> dict[str, str]:
    return {name: value for name, _, value in (part.partition(":") for part in signature.split("|"))}
