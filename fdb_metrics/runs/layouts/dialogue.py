"""Full-Duplex-Bench v2: conversations in `<Split>/<id>/`, and the judge's results in `<Split>/<id>.json`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from fdb_datasets import dialogue
from fdb_datasets.copies import file_above
from fdb_datasets.errors import Unavailable
from fdb_datasets.files import StoredFile
from fdb_datasets.layout import Sample
from fdb_datasets.values import checked
from fdb_datasets.walk import Listing, list_directory
from fdb_metrics.core.samples import Case, Prediction, Reference, Track
from fdb_metrics.runs.layouts.tree import Tree, case_of, or_missing, read_label
from fdb_metrics.tasks import references
from fdb_metrics.tasks.dialogue.conversation import Line, parse_lines

_RESULT = re.compile(rf"({dialogue.TASK_ID.pattern})(_processed)?\.json", re.IGNORECASE)
_RUN_TRANSCRIPTS = ("combined_transcripts.json", "experiments_outputs_asr", "experiments_outputs_asr.json")

System = tuple[str, ...]  # the path down to the split's folder


@dataclass
class _Found:
    name: str
    sessions: list[Sample] = field(default_factory=list)
    result: StoredFile | None = None


Runs = dict[System, dict[str, _Found]]  # by task id in lower case


def read_cases(tree: Tree) -> list[Case]:
    played, judged = _conversations(tree.listing), _results(tree.listing)
    if not (played or judged):
        return []
    if tree.labels and tree.labels.is_dir():
        judged = _results(list_directory(tree.labels))
    elif played and not tree.reuses_labels:
        judged = {}
    runs = _joined(played, judged)
    lines = _run_transcripts(tree.listing) if len(runs) == 1 else {}
    tree.claim(folder for folder in tree.listing if any(map(dialogue.TASK_ID.fullmatch, folder.parts[-2:])))
    task_file = dialogue.find_task_file(tree.data)
    tasks = _tasks(tree, task_file, runs)
    cases = []
    for run, prefix in zip(runs.values(), tree.prefixes(runs, ignored=("alignment",)), strict=True):
        splits = {dialogue.split_named(key) for key in run}
        expected = {
            key: _Found(task.id) for key, task in tasks.items() if task_file and dialogue.split_named(key) in splits
        }
        for key, found in sorted((expected | run).items(), key=lambda item: _order(item[0])):
            split, task = str(dialogue.split_named(key)), tasks.get(key)
            for session in found.sessions or [Sample(tree.root / found.name, {})]:
                name = prefix + found.name + (f"/{session.path.name}" if len(found.sessions) > 1 else "")
                reference = references.for_conversation(
                    name, prefix + split, split, task.staged_reveal if task else None
                )
                result = found.result if len(found.sessions) <= 1 else None  # it could be any session's
                read = partial(_case, tree, replace(reference, cluster=key), session, result, lines.get(key))
                cases.append(case_of(reference, read))
    return cases


def _order(key: str) -> tuple[int, str]:
    return dialogue.SPLIT_NAMES.index(str(dialogue.split_named(key))), key[-3:]


def _system(folder: Path) -> System:
    """`folder` holds a conversation or a result. It is the split's, or that of a class within it."""
    splits = (above for above in (folder, folder.parent) if "." not in above.name and dialogue.split_named(above.name))
    return [folder, *(above.parent for above in splits)][-1].parts


def _conversations(listing: Listing) -> Runs:
    runs: Runs = defaultdict(dict)
    for folder, files in sorted(listing.items()):
        home, sample = folder.parent if folder.name.startswith("session_") else folder, Sample(folder, files)
        if dialogue.TASK_ID.fullmatch(home.name):
            found = runs[_system(home.parent)].setdefault(home.name.lower(), _Found(home.name))
            if sample.audio("a", "b", "combined") or not files.keys().isdisjoint(
                ("a.json", "b.json", "transcripts.json")
            ):
                found.sessions.append(sample)
    return runs


def _results(listing: Listing) -> Runs:
    """The judge's own reply comes before the parsed one, which may have lost turns."""
    runs: Runs = defaultdict(dict)
    for folder, files in sorted(listing.items()):
        for name, file in sorted(files.items(), reverse=True):
            if match := _RESULT.fullmatch(name):
                home = folder.parent if dialogue.TASK_ID.fullmatch(folder.name) else folder
                runs[_system(home)][match[1]] = _Found(file.path.name[: match.end(1)], result=file)
    return runs


def _joined(played: Runs, judged: Runs) -> Runs:
    """Results go with the only run there is, or with the run whose folder has the same name."""
    runs = {system: dict(run) for system, run in played.items()}
    for system, results in judged.items():
        alike = [other for other in played if other == system] or [other for other in played if other[-1] == system[-1]]
        home = next(iter(played)) if len(played) == len(judged) == 1 else alike[0] if len(alike) == 1 else system
        for key, found in results.items():
            runs.setdefault(home, {}).setdefault(key, found).result = found.result
    return runs


def _run_transcripts(listing: Listing) -> dict[str, Any]:
    """Its keys are `<Split>.<id>`."""
    files = [files[name] for files in listing.values() for name in _RUN_TRANSCRIPTS if name in files]
    if len(files) != 1:
        return {}
    by_key = files[0].parse_json(lambda value: checked(value, dict[str, Any], "a run's transcripts"))
    return {key.lower().partition(".")[2]: lines for key, lines in by_key.items()}


def _tasks(tree: Tree, file: StoredFile | None, runs: Runs) -> Mapping[str, dialogue.ExaminerTask]:
    file = file or file_above([tree.root], dialogue.TASK_FILE.name)
    sessions: Iterable[Sample] = (
        session for run in runs.values() for found in run.values() for session in found.sessions
    )
    if (
        file is None
        and tree.options.judge is not None
        and any("prompt.json" not in session.files for session in sessions)
    ):
        with suppress(Unavailable):  # each conversation then says what it lacks
            file = dialogue.official_task_file()
    return {task.id.lower(): task for tasks in (dialogue.read_tasks(file) if file else {}).values() for task in tasks}


def _case(tree: Tree, reference: Reference, session: Sample, result: StoredFile | None, lines: Any) -> Case:
    if reference.record.goals is None and (prompt := session.files.get("prompt.json")):
        goals = prompt.parse_json(_goals)
        reference = replace(reference, record=reference.record._replace(goals=goals))
    examiner, system = (_side(tree, session, stem, channel) for channel, stem in enumerate("ab"))
    listed = session.files.get("transcripts.json")
    said: list[Line] | None = listed.parse_json(parse_lines) if listed else lines and parse_lines(lines)
    prediction = Prediction(system, examiner=examiner, labels=result and read_label(result), record=said)
    return Case(reference, or_missing(prediction, f"{session.path.name} has no B.wav, B.json or judge's result."))


def _goals(value: Any) -> dict[str, str] | None:
    prompt = checked(value, dict[str, Any], "a JSON object")
    return checked(prompt.get("staged_reveal"), dict[str, str] | None, "the examiner's goals")


def _side(tree: Tree, session: Sample, stem: str, channel: int) -> Track:
    track, both = tree.track(session, stem), session.audio("combined")
    return track if track.audio or not both else replace(track, audio=both, channel=channel)
