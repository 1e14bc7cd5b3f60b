"""Our own run folders, which hold everything that scoring needs."""

from dataclasses import replace
from functools import partial

from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile
from fdb_metrics.core.samples import Case, Reference, Track, Unscorable
from fdb_metrics.modules.audio_values import Spool
from fdb_metrics.modules.fitting import fitted
from fdb_metrics.modules.predictions import parse_prediction
from fdb_metrics.modules.references import parse_reference, slim_row
from fdb_metrics.modules.scope import Scope
from fdb_metrics.runs.folder import MANIFEST, Record, RunFolder, is_run
from fdb_metrics.runs.layouts.tree import Tree, case_of
from fdb_metrics.tasks import TASKS

_EVERY_TASK = Scope(tuple(TASKS), ())


def read_cases(tree: Tree) -> list[Case]:
    folders = [RunFolder(path) for path, files in sorted(tree.listing.items()) if is_run(files.get(MANIFEST))]
    tree.claim(path for path in tree.listing for folder in folders if path.is_relative_to(folder.path))
    prefixes = tree.prefixes([folder.path.parts for folder in folders])
    return [case for folder, prefix in zip(folders, prefixes, strict=True) for case in cases_in(folder, prefix)]


def cases_in(folder: RunFolder, prefix: str = "") -> list[Case]:
    records, manifest = folder.records(), folder.manifest
    found = {key: _case(folder, record) for key, record in records.items()} if manifest.expected is None else {}
    for name, group, task in manifest.expected or ():
        for repeat in manifest.repeats:
            planned = Reference(name, group, task, pacing=manifest.settings.get("pacing"))
            if record := records.get((name, repeat)):
                found[name, repeat] = case_of(planned, partial(_case, folder, record))
            else:
                found[name, repeat] = Case(
                    planned, Unscorable("missing", "It has not been played. Run the same command again.")
                )
    cases = []
    for (name, repeat), case in found.items():
        seed = manifest.settings["seed"] + repeat if len(manifest.repeats) > 1 else None
        names = {"id": prefix + name + ("" if seed is None else f"@{seed}"), "group": prefix + case.reference.group}
        cases.append(replace(case, reference=replace(case.reference, **names, seed=seed)))  # type: ignore[arg-type]
    return cases


def _case(folder: RunFolder, record: Record) -> Case:
    if not record.reference:
        raise BadInput(record.error)
    spool = Spool()  # never written to, since all audio is in files
    reference = parse_reference(slim_row(folder.reference(record), spool), _EVERY_TASK)
    if reference.user.is_empty and "input" in record.files:
        reference = replace(reference, user=Track(StoredFile(folder.path / record.files["input"][0])))
    reference = replace(reference, pacing=folder.manifest.settings.get("pacing"))
    return fitted(reference, parse_prediction(folder.prediction(record), spool), _EVERY_TASK)
