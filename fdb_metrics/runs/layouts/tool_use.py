"""Full-Duplex-Bench v3: `<recording>/result_<provider>.json`."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from propcache import cached_property

from fdb_datasets import downloads, tool_use
from fdb_datasets.copies import file_above, find_file
from fdb_datasets.errors import BadInput, Unavailable
from fdb_datasets.files import StoredFile, blaming
from fdb_datasets.layout import Sample
from fdb_datasets.values import checked
from fdb_metrics.core.samples import Case, Prediction, Reference, Track, Unscorable
from fdb_metrics.runs.layouts.tree import Tree, case_of
from fdb_metrics.tasks import references
from fdb_metrics.tasks.tool_use.log import Log, parse_log, parse_reply

logger = logging.getLogger(__name__)

_OUTPUT = re.compile(r"result_(.+)\.json|output_(.+)\.(?:wav|flac|ogg|opus|mp3)")


class _Labels:
    """A recording's scenario: from its own `metadata.json`, else from the catalogue."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def of(self, inputs: Sample, example_id: str | None) -> tool_use.Scenario:
        if file := tool_use.scenario_file(inputs):
            scenario = file.parse_json(tool_use.parse_scenario)
            if example_id and scenario.id not in ("", example_id):
                raise BadInput(f"{inputs.path}: the result is for {example_id}, but the folder is {scenario.id}'s")
            return scenario
        named = tool_use.RECORDING_NAME.fullmatch(inputs.path.name)
        name = example_id or (named[1] if named else inputs.path.name)
        if name not in self._catalogue:
            raise BadInput(f"{inputs.path}: there is no metadata.json, and the catalogue has no scenario {name!r}")
        return self._catalogue[name]

    @cached_property
    def _catalogue(self) -> Mapping[str, tool_use.Scenario]:
        name, tree = tool_use.CATALOGUE.name, self._tree
        file = find_file(tree.data, name) or file_above([*tree.data, tree.root], name) or find_file([tree.root], name)
        try:
            return (file or StoredFile(downloads.fetch(tool_use.CATALOGUE, 0))).parse_json(tool_use.parse_catalogue)
        except Unavailable as error:
            logger.warning("v3's labels are in each recording's metadata.json, or in the catalogue. %s", error)
            return {}


def read_cases(tree: Tree) -> list[Case]:
    runs: dict[tuple[Path, str], dict[str, Sample]] = defaultdict(dict)
    for folder, files in sorted(tree.listing.items()):
        for match in filter(None, map(_OUTPUT.fullmatch, files)):
            if tool_use.RECORDING_NAME.fullmatch(folder.name) or (match[1] and _is_result(files[match[0]])):
                runs[folder.parent, match[1] or match[2]][folder.name] = Sample(folder, files)
    if not runs:
        return []
    beside = tool_use.recordings_in(tree.listing)
    tree.claim(folder for folder in tree.listing if any(folder.parent == parent for parent, _ in runs))
    tree.claim(sample.path for sample in beside.values())
    expected, labels = tool_use.find_recordings(tree.data) or beside, _Labels(tree)
    several = len({provider for _, provider in runs}) > 1
    cases = []
    for ((parent, provider), results), prefix in zip(
        runs.items(), tree.prefixes([parent.parts for parent, _ in runs]), strict=True
    ):
        prefix += f"{provider}/" if several else ""
        for name in sorted(expected.keys() | results.keys()):
            outputs = results.get(name) or Sample(parent / name, {})
            inputs = Sample(outputs.path, outputs.files | (expected[name].files if name in expected else {}))
            unread = Reference(prefix + name, prefix + tool_use.SPLIT, tool_use.TASK)
            with suppress(BadInput):  # so that a broken result still counts in its breakdowns
                unread = (
                    references.for_recording(unread.id, unread.group, labels.of(inputs, None))
                    if tool_use.scenario_file(inputs)
                    else unread
                )
            cases.append(case_of(unread, partial(_case, tree, unread, labels, inputs, outputs, provider)))
    return cases


def _object(file: StoredFile) -> dict[str, Any]:
    return file.parse_json(lambda value: checked(value, dict[str, Any], "a JSON object"))


def _is_result(file: StoredFile) -> bool:
    try:
        return "example_id" in _object(file)
    except BadInput:
        return False


def _case(tree: Tree, unread: Reference, labels: _Labels, inputs: Sample, outputs: Sample, provider: str) -> Case:
    file, sound = outputs.files.get(f"result_{provider}.json"), outputs.audio(f"output_{provider}")
    if file is None and sound is None:
        return Case(unread, Unscorable("missing", f"{outputs.path} has no result_{provider}.json."))
    result = _object(file) if file else {}
    with blaming(file):
        log, reply = parse_log(result) if file else Log(has_calls=False), parse_reply(result)
        example_id = checked(result.get("example_id"), str | None, "a scenario's id")
    reference = references.for_recording(unread.id, unread.group, labels.of(inputs, example_id))
    analysis = outputs.files.get(f"latency_tool_analysis_{provider}.json") if tree.reuses_labels else None
    judged = None
    with suppress(BadInput):  # then the sample is unjudged, if the others have labels
        judged = _object(analysis) if analysis else None
    prediction = Prediction(replace(reply, audio=None if log.failure else sound), labels=judged, record=log)
    return Case(replace(reference, user=Track(inputs.audio("input"))), prediction)
