"""Reading two iterables of any kind, and pairing predictions with references."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import datasets

from fdb_datasets.errors import BadInput
from fdb_datasets.files import blaming
from fdb_metrics.core.samples import Case, Prediction, Reference, Unscorable
from fdb_metrics.modules.audio_values import Spool
from fdb_metrics.modules.fitting import fitted
from fdb_metrics.modules.predictions import parse_prediction
from fdb_metrics.modules.references import parse_reference, slim_row
from fdb_metrics.modules.scope import Scope

Identified = tuple[str | None, Prediction | Unscorable]


@dataclass
class _Read:
    """One side of a batch, without its audio."""

    source: Any = None
    items: list[Any] = field(default_factory=list)
    spool: Spool = field(default_factory=Spool)


# `evaluate.combine` hands the same generator to each module in turn, so the last one read is remembered.
_last_iterator = {"predictions": _Read(), "references": _Read()}


class Pairs:
    """The cases added to one module so far."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.cases: list[Case] = []
        self._spools: set[Spool] = set()  # their files last as long as they do
        self._paired_ids: set[tuple[str, str | None]] = set()

    def add(self, predictions: Any, references: Any) -> None:
        """All of the batch or, on an error, none of it."""
        rows = _read("references", references)
        parsed = []
        for index, row in enumerate(rows.items):
            with blaming(f"references[{index}]"):
                parsed.append(parse_reference(row, self._scope))
        outputs = _read("predictions", predictions)
        if outputs.spool in self._spools:
            raise BadInput("This iterator of predictions has already been added.")
        if len(outputs.items) != len(parsed):
            raise BadInput(
                f"There are {len(outputs.items)} predictions for {len(parsed)} references. "
                "Pass None for a sample that has no output, so that it is counted as missing."
            )
        ordered = _in_reference_order(outputs.items, parsed)
        cases = []
        for position, (reference, (output_id, prediction)) in enumerate(zip(parsed, ordered, strict=True)):
            name = reference.id or output_id or str(len(self.cases) + position)
            with blaming(f"prediction {name!r}"):
                cases.append(fitted(replace(reference, id=name), prediction, self._scope))
        named = zip(ordered, cases, strict=True)
        ids = Counter((output_id, case.reference.pacing) for (output_id, _), case in named if output_id is not None)
        if repeated := [key for key, count in ids.items() if count > 1 or key in self._paired_ids]:
            raise BadInput(f"The id {repeated[0][0]!r} occurs more than once.")
        self.cases += cases
        self._paired_ids.update(ids)
        self._spools |= {outputs.spool, rows.spool}


def _read(side: str, source: Any) -> _Read:
    if _last_iterator[side].source is source is not None:
        return _last_iterator[side]
    read = _Read(source if isinstance(source, Iterator) else None)
    for index, item in enumerate(rows_of(side, source)):
        with blaming(f"{side}[{index}]"):
            read.items.append(slim_row(item, read.spool) if side == "references" else _identified(item, read.spool))
    if read.source is not None:
        _last_iterator[side] = read
    return read


def rows_of(side: str, source: Any) -> Iterable[Any]:
    if isinstance(source, datasets.DatasetDict | datasets.IterableDatasetDict):
        return (row for split in source.values() for row in rows_of(side, split))
    if isinstance(source, datasets.Dataset | datasets.IterableDataset):
        plain = source.with_format(None)  # NumPy and torch formats would round the times to float32
        return _undecoded(plain) if side != "predictions" and source.features else plain
    if isinstance(source, Mapping) and source and all(isinstance(column, list) for column in source.values()):
        return (dict(zip(source, row, strict=True)) for row in zip(*source.values(), strict=True))  # as data[:8] gives
    if isinstance(source, Mapping | str | bytes | os.PathLike) or not isinstance(source, Iterable):
        raise BadInput(f"{side} must be a list, dataset or other iterable of samples, not {type(source).__name__}.")
    return source


def _undecoded(source: Any) -> Iterable[Any]:
    """Few metrics listen to the input, and those decode it only if the cache cannot answer."""
    if isinstance(source, datasets.IterableDataset):
        return source.decode(False)
    return (row for table in source.with_format("arrow").iter(16) for row in table.to_pylist())


def _identified(value: Any, spool: Spool) -> Identified:
    output_id = value.get("id", value.get("scenario_id")) if isinstance(value, Mapping) else None
    return None if output_id is None else str(output_id), parse_prediction(value, spool)


def _in_reference_order(outputs: list[Identified], references: list[Reference]) -> list[Identified]:
    """By id where both sides have one. Predictions without one fill the remaining places in order."""
    named = [reference.id for reference in references if reference.id]
    by_id = {output[0]: output for output in outputs if output[0] is not None}
    if not (named and by_id) or [output[0] for output in outputs] == named:
        return outputs
    unnamed = [output for output in outputs if output[0] is None]
    if len(by_id) + len(unnamed) < len(outputs) or len(set(named)) < len(named):
        repeated, _ = (Counter(named) | Counter(output[0] for output in outputs if output[0])).most_common(1)[0]
        raise BadInput(f"The id {repeated!r} occurs more than once.")
    if strangers := sorted(by_id.keys() - set(named)):
        unmatched = [name for name in named if name not in by_id]
        raise BadInput(
            f"The ids do not match: {len(strangers)} predictions, such as {strangers[0]!r}, have no reference. "
            f"The references without a prediction include {unmatched[:3]}."
        )
    rest = iter(unnamed)
    return [by_id[reference.id] if reference.id in by_id else next(rest) for reference in references]
