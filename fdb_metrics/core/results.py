"""A finished score, and its two public shapes: the command line's JSON and the flat dict of `evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Verdict
from fdb_metrics.core.statistics import Estimate


@dataclass(frozen=True)
class Group:
    task: str
    counts: Mapping[str, int]
    partial: bool
    metrics: Mapping[str, Estimate]


@dataclass(frozen=True)
class Overall:
    """Figures that a benchmark defines across several groups."""

    name: str  # what the groups' names have in common: a system's folder, a language, or nothing
    groups: tuple[str, ...]
    metrics: Mapping[str, Estimate]


@dataclass(frozen=True)
class Result:
    signature: str
    groups: Mapping[str, Group]
    samples: Sequence[Verdict]
    comparable: bool  # with the published tables
    used_a_judge: bool  # or imported labels
    options: Options = field(repr=False)
    overall: Sequence[Overall] = field(default_factory=tuple)

    def to_json(self) -> dict[str, Any]:
        """An overall figure is repeated in each group that it draws on."""
        results = {}
        for name, group in self.groups.items():
            metrics = dict(group.metrics)
            for overall in self.overall:
                metrics |= overall.metrics if name in overall.groups else {}
            results[name] = {
                "counts": dict(group.counts),
                "partial": group.partial,
                "metrics": {key: _fields(estimate) for key, estimate in metrics.items()},
            }
        return {"signature": self.signature, "results": results, "samples": list(map(_sample, self.samples))}

    def to_flat(self, reports: Callable[[str], bool], with_samples: bool = False) -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for name, group in self.groups.items():
            prefix = f"{name}/" if len(self.groups) > 1 else ""
            flat |= _flattened(prefix, group.metrics, reports)
            flat |= {prefix + key: value for key, value in {**group.counts, "partial": group.partial}.items()}
        for overall in self.overall:
            flat |= _flattened(f"{overall.name}/" if overall.name else "", overall.metrics, reports)
        flat |= {"comparable": self.comparable, "signature": self.signature}
        if with_samples:
            flat["samples"] = [_sample(verdict) | {"text": None, **verdict.details} for verdict in self.samples]
        return flat


def _flattened(prefix: str, metrics: Mapping[str, Estimate], reports: Callable[[str], bool]) -> dict[str, Any]:
    return {
        prefix + (key if part == "value" else f"{key}_{part}"): value
        for key in filter(reports, metrics)
        for part, value in _fields(metrics[key]).items()
    }


def _fields(estimate: Estimate) -> dict[str, Any]:
    return {"value": estimate.value, "n": estimate.n, "ci": estimate.ci and list(estimate.ci), **estimate.extras}


def _sample(verdict: Verdict) -> dict[str, Any]:
    return {
        "id": verdict.id,
        "status": verdict.status,
        "metrics": dict(verdict.metrics),
        "reason": verdict.reason,
        "flags": list(verdict.flags),
    }
