"""A finished score, and its two public shapes: the command line's JSON and the flat dict of `evaluate`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fdb_metrics.core.samples import Verdict
from fdb_metrics.core.statistics import Estimate


@dataclass(frozen=True)
class Group:
    task: str
    counts: Mapping[str, int]
    partial: bool
    metrics: Mapping[str, Estimate]


@dataclass(frozen=True)
class Result:
    signature: str
    groups: Mapping[str, Group]
    samples: Sequence[Verdict]
    comparable: bool  # with the published tables

    def to_json(self) -> dict[str, Any]:
        results = {
            name: {
                "counts": dict(group.counts),
                "partial": group.partial,
                "metrics": {key: _fields(estimate) for key, estimate in group.metrics.items()},
            }
            for name, group in self.groups.items()
        }
        return {"signature": self.signature, "results": results, "samples": list(map(_sample, self.samples))}

    def to_flat(self, keys: Collection[str], with_samples: bool = False) -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for name, group in self.groups.items():
            prefix = f"{name}/" if len(self.groups) > 1 else ""
            for key, estimate in group.metrics.items():
                for part, value in _fields(estimate).items() if key in keys else ():
                    flat[prefix + (key if part == "value" else f"{key}_{part}")] = value
            flat |= {prefix + key: value for key, value in {**group.counts, "partial": group.partial}.items()}
        flat |= {"comparable": self.comparable, "signature": self.signature}
        if with_samples:
            flat["samples"] = [_sample(verdict) | _evidence(verdict) for verdict in self.samples]
        return flat


def _fields(estimate: Estimate) -> dict[str, Any]:
    optional = {"std": estimate.std, "worst": estimate.worst, "best": estimate.best}
    always = {"value": estimate.value, "n": estimate.n, "ci": estimate.ci and list(estimate.ci)}
    return always | {key: value for key, value in optional.items() if value is not None}


def _sample(verdict: Verdict) -> dict[str, Any]:
    return {
        "id": verdict.id,
        "status": verdict.status,
        "metrics": dict(verdict.metrics),
        "reason": verdict.reason,
        "flags": list(verdict.flags),
    }


def _evidence(verdict: Verdict) -> dict[str, Any]:
    if verdict.backchannels is None:
        return {"text": verdict.text}
    return {"text": verdict.text, "backchannels": [list(span) for span in verdict.backchannels]}
