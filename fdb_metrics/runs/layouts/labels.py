"""A file that maps sample ids to labels."""

import logging
from dataclasses import replace
from typing import Any

from fdb_datasets import catalog, mpe, tool_use
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile, blaming
from fdb_datasets.values import checked
from fdb_metrics.core.samples import Case, Prediction, Reference, Unscorable
from fdb_metrics.runs.layouts.tree import Tree

logger = logging.getLogger(__name__)

_OVERLAP_SUBSETS = {subset.name for subset in catalog.V1_5}


def _read(file: StoredFile) -> dict[str, Any]:
    return file.parse_json(lambda value: checked(value, dict[str, Any], "a JSON object from sample id to label"))


def lone_behaviour_labels(tree: Tree) -> list[Case]:
    """v1.5's behaviour shares need no outputs."""
    beside = [
        file
        for name, file in tree.listing.get(tree.root, {}).items()
        if name.startswith("labels") and name.endswith(".json")
    ]
    files = [StoredFile(tree.labels)] if tree.labels and tree.labels.is_file() else beside
    if len(files) != 1:
        return []
    return [
        Case(Reference(name, subset, catalog.OVERLAP), Prediction(labels="" if label is None else label))
        for name, label in _read(files[0]).items()
        if (subset := name.rpartition("/")[0]) in _OVERLAP_SUBSETS
    ]


def attach(cases: list[Case], tree: Tree) -> list[Case]:
    """The file given as `--labels`. Duplex-MPE's list and v2's folder of results are read with their layouts."""
    if tree.labels is None or all(case.reference.task == mpe.TASK for case in cases):
        return cases
    if tree.labels.is_dir():
        if not any(isinstance(case.prediction, Prediction) and case.prediction.labels is not None for case in cases):
            raise BadInput(f"{tree.labels} holds no Full-Duplex-Bench v2 results for these conversations.")
        return cases
    labels = _read(StoredFile(tree.labels))
    if strangers := sorted(labels.keys() - {case.reference.id for case in cases}):
        if len(strangers) == len(labels):
            raise BadInput(f"{tree.labels} labels none of the samples. Their ids are like {cases[0].reference.id!r}.")
        logger.warning("%d labels, such as %s, match no sample.", len(strangers), strangers[0])
    with blaming(tree.labels):
        return [_labelled(case, labels[case.reference.id]) if case.reference.id in labels else case for case in cases]


def _labelled(case: Case, label: Any) -> Case:
    reference, prediction = case.reference, case.prediction
    if reference.task == tool_use.TASK:
        label = checked(label, dict[str, Any], f"a dict of labels for {reference.id}")
    if not isinstance(prediction, Unscorable):
        return Case(reference, replace(prediction, labels=label))
    is_enough = prediction.status == "missing" and reference.task == catalog.OVERLAP
    return Case(reference, Prediction(labels=label)) if is_enough else case
