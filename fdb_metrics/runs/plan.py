"""Which samples of a benchmark a run is to play."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from fdb_datasets.benchmarks import BENCHMARKS
from fdb_datasets.errors import BadInput, FdbError
from fdb_datasets.rows import Entry, Split
from fdb_metrics.runs.jobs import Unreadable


@dataclass(frozen=True)
class Item:
    entry: Entry
    split: Split
    index: int
    count: int

    def row(self) -> dict[str, Any] | Unreadable:
        try:
            return next(self.split.rows(self.index, self.count))
        except BadInput as error:
            return Unreadable(self.entry.id, str(error))


def plan(benchmark: str, subsets: Sequence[str], data: str | None, limit: int | None, seed: int) -> list[Item]:
    listed = [(split, split.entries()) for split in _splits(benchmark, subsets, data)]
    items = [Item(entry, split, at, len(entries)) for split, entries in listed for at, entry in enumerate(entries)]
    return items if limit is None else _sampled(items, limit, seed)


def _splits(benchmark: str, subsets: Sequence[str], data: str | None) -> Iterator[Split]:
    dataset, configs, splits = found = BENCHMARKS[benchmark]
    known = [*(configs if len(configs) > 1 else ()), *splits]
    if unknown := [name for name in subsets if name not in known]:
        raise FdbError(f"{benchmark} has no subset {unknown[0]!r}. It has {', '.join(known)}.")
    every = ["all"] if dataset == "indic_fdb" else configs
    named = [name for name in splits if name in subsets]
    for config in [name for name in configs if name in subsets] or every:
        yield from found.builder(config, data).select("+".join(named) or None).values()


def _sampled(items: list[Item], limit: int, seed: int) -> list[Item]:
    """From each subset in turn. Both halves of a pair are taken, even if that is one more than asked for."""
    units: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        units[item.entry.pair or item.entry.id].append(item)
    by_subset: dict[str, list[str]] = defaultdict(list)
    for name in sorted(units, key=lambda name: hashlib.sha256(f"{seed}/{name}".encode()).digest()):
        by_subset[units[name][0].entry.group].append(name)
    chosen: set[str] = set()
    for name in (name for names in zip_longest(*by_subset.values()) for name in names if name):
        if len(chosen) < limit:
            chosen.update(item.entry.id for item in units[name])
    return [item for item in items if item.entry.id in chosen]
