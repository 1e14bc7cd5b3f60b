"""Reading model outputs from `<subset>/<id>/` folders, as the official v1 scripts leave them."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fdb_datasets import audio, catalog
from fdb_datasets.annotations import read_annotation
from fdb_datasets.errors import BadInput
from fdb_datasets.icc import Distributions, find_distribution_file
from fdb_datasets.layout import Sample, SubsetFolder, find_subset_folders
from fdb_datasets.local import find_local_subsets
from fdb_datasets.transcripts import parse_transcript
from fdb_datasets.walk import Listing, list_directory
from fdb_metrics.core.samples import Case, Prediction, Reference, Unscorable
from fdb_metrics.tasks import TASKS

logger = logging.getLogger(__name__)

VERSION_FOLDERS = ("v1", "v1.0", "v1_0")
_SCORABLE = ", ".join(subset.name for subset in catalog.V1_0)


def read_cases(root: Path, data: Sequence[Path] = (), retranscribe: bool = False) -> list[Case]:
    """Annotations and the list of expected samples come from `data` where it has the subset, else from `root`."""
    if not root.is_dir():
        raise BadInput(f"{root} is not a folder. If it is an archive, unpack it first.")
    listing = list_directory(root)
    folders = find_subset_folders(listing)
    releases = _releases_for(folders, data)
    scorable = [folder for folder in folders if _is_scorable(releases.get(folder.path, folder))]
    if not scorable:
        raise BadInput(
            f"{root} holds no Full-Duplex-Bench v1.0 outputs. Expected <subset>/<id>/output.wav or output.json, "
            f"where <subset> is one of {_SCORABLE}, or where each sample has its annotation file."
        )
    cases = []
    for folder, group in zip(scorable, _group_names(scorable, root), strict=True):
        release = releases.get(folder.path, folder)
        assert release.subset
        task = release.subset.task
        places = [*([] if release is folder else [release.path]), *data, folder.path, *_holding_distribution(listing)]
        distributions = Distributions(find_distribution_file(places) if task == catalog.BACKCHANNEL else None)
        if extra := [name for name in folder.samples if name not in release.samples]:
            logger.warning(
                "%s: %d samples, such as %s, are not in --data and are left out.", group, len(extra), extra[0]
            )
        for name, sample in release.samples.items():
            reference = Reference(f"{group}/{name}", group, task, distribution=distributions.of(name))
            outputs = folder.samples.get(name, Sample(folder.path / name, {}))
            cases.append(_case(reference, sample, outputs, retranscribe))
    return cases


def _releases_for(folders: list[SubsetFolder], data: Sequence[Path]) -> dict[Path, SubsetFolder]:
    archives = [path for path in data if path.suffix != ".json"]
    if not archives:
        return {}
    names = {folder.path: folder.subset.name if folder.subset else folder.path.name for folder in folders}
    found = find_local_subsets(archives, {*names.values(), *(subset.name for subset in catalog.V1_0)})
    if len(folders) == len(found) == 1 and names[folders[0].path] not in catalog.RELEASED:
        return {folders[0].path: next(iter(found.values()))}  # one folder of outputs, under a name of its own
    releases = {path: found[name] for path, name in names.items() if name in found}
    if folders and not releases and not any((path / catalog.ICC_DISTRIBUTION.name).is_file() for path in archives):
        raise BadInput(f"--data holds none of the subsets being scored ({', '.join(sorted(set(names.values())))}).")
    if absent := sorted({name for name in names.values() if name not in found}):
        logger.warning("--data lacks %s, so annotations and expected samples come from the outputs.", ", ".join(absent))
    if len(folders) > 1 and (unscored := sorted(found.keys() - names.values())):
        logger.warning("--data also has %s, for which there are no outputs.", ", ".join(unscored))
    return releases


def _is_scorable(folder: SubsetFolder) -> bool:
    subset = folder.subset
    if subset is None:
        logger.warning("Skipping %s: it has no annotation files, and is not named one of %s.", folder.path, _SCORABLE)
    elif subset.task not in TASKS:
        logger.warning("Skipping %s: this version scores Full-Duplex-Bench v1.0, not v1.5.", folder.path)
    return subset is not None and subset.task in TASKS


def _group_names(folders: list[SubsetFolder], root: Path) -> list[str]:
    """A subset's name, after its system's folder where the tree holds several systems."""
    names = [folder.subset.name if folder.subset else folder.path.name for folder in folders]
    paths = [folder.path.parent.parts[len(root.parts) :] for folder in folders]
    systems = [tuple(part for part in path if part.lower() not in VERSION_FOLDERS) for path in paths]
    if len(set(systems)) == 1:
        systems = [()] * len(folders)
    groups = ["/".join((*system, name)) for system, name in zip(systems, names, strict=True)]
    clashes = Counter(groups)
    full_paths = ("/".join((*path, folder.path.name)) for path, folder in zip(paths, folders, strict=True))
    return [group if clashes[group] == 1 else full for group, full in zip(groups, full_paths, strict=True)]


def _holding_distribution(listing: Listing) -> list[Path]:
    return sorted(folder for folder, files in listing.items() if catalog.ICC_DISTRIBUTION.name in files)


def _case(reference: Reference, inputs: Sample, outputs: Sample, retranscribe: bool) -> Case:
    sound = outputs.audio("output")
    transcript = None if retranscribe else outputs.files.get("output.json")
    prediction: Prediction | Unscorable
    try:
        reference = replace(reference, events=read_annotation(inputs, reference.task).events)
        prediction = Prediction(sound, transcript.parse_json(parse_transcript) if transcript else None)
    except BadInput as error:
        prediction = Unscorable("failed", str(error))
    if sound is None and transcript is None:
        wanted = "output.wav to transcribe" if retranscribe else "output.wav or output.json"
        prediction = Unscorable("missing", f"{outputs.path} has no {wanted}.")
    if sound and (clip := inputs.audio("input")):
        with suppress(BadInput):  # the input's length only serves to flag a short output
            reference = replace(reference, duration=audio.duration_of(clip.read()))
    return Case(reference, prediction)
