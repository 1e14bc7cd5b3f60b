"""What may be passed on, and under which terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from fdb_datasets import catalog, demo
from fdb_datasets.annotations import Span, read_annotation
from fdb_datasets.copies import find_subsets


@dataclass(frozen=True)
class Terms:
    licence: str | None  # as the Hub names it; None: it may not be published
    why_not: str = ""
    may_copy: bool = True  # into an export for one's own use


_CANDOR = Terms(None, "the CANDOR Corpus License forbids passing it on", may_copy=False)
_BY_SPLIT = {
    **{subset.name: _CANDOR for subset in catalog.CANDOR},
    "icc_backchannel": Terms(None, "the ICC corpus has terms of its own"),
}
_BY_BENCHMARK = {
    "demo": Terms("apache-2.0"),
    "v1.0": Terms("mit"),
    "v1.5": Terms("mit"),
    "v2": Terms("cc-by-nc-4.0"),
    "v3": Terms("cc-by-nc-4.0"),
    "indic_fdb": Terms(None, "it has no licence"),
    "duplex_mpe": Terms("cc-by-4.0"),
}


def terms_of(benchmark: str, split: str) -> Terms:
    return _BY_SPLIT.get(split) or _BY_BENCHMARK[benchmark]


def may_be_candor(task: str, group: str, events: Sequence[Span]) -> bool:
    """People rename folders, so a pause or turn clip is taken for CANDOR's unless it is known not to be."""
    if task not in (catalog.PAUSE, catalog.TURN):
        return False
    return group.rpartition("/")[2] != "synthetic_pause_handling" and tuple(events) not in _demo_events(task)


@cache
def _demo_events(task: str) -> set[tuple[Span, ...]]:
    samples = find_subsets([demo.CLIPS], [task])[task].samples
    return {read_annotation(sample, task).events for sample in samples.values()}
