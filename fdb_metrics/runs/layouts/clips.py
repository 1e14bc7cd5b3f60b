"""Full-Duplex-Bench v1.0 and v1.5: `<subset>/<id>/output.wav`."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from fdb_datasets import audio, catalog
from fdb_datasets.annotations import Annotation, read_annotation
from fdb_datasets.copies import find_subsets
from fdb_datasets.errors import BadInput
from fdb_datasets.icc import Distributions, find_distribution_file
from fdb_datasets.layout import Sample, SubsetFolder, find_subset_folders
from fdb_datasets.walk import Listing
from fdb_metrics.core.samples import Case, Prediction, Reference, Track, Unscorable
from fdb_metrics.runs.layouts.tree import Tree, case_of, warn_of_strangers

logger = logging.getLogger(__name__)

VERSION_FOLDERS = ("v1", "v1.0", "v1_0", "v1.5", "v1_5")
SUBSETS = ", ".join(catalog.RELEASED)
_LABEL_FILES = {catalog.INTERRUPTION: "rating.json", catalog.OVERLAP: "content_tag.json"}


def read_cases(tree: Tree) -> list[Case]:
    """Annotations and the list of expected samples come from `--data` where it has the subset, else from the tree."""
    folders = find_subset_folders(tree.listing)
    releases = _releases_for(folders, tree.data)
    scorable = [folder for folder in folders if _is_scorable(releases.get(folder.path, folder))]
    cases = []
    for folder, group in zip(scorable, _group_names(scorable, tree), strict=True):
        release = releases.get(folder.path, folder)
        assert release.subset
        task = release.subset.task
        places = [*([] if release is folder else [release.path]), *tree.data, folder.path]
        places += _holding_distribution(tree.listing)
        distributions = Distributions(find_distribution_file(places) if task == catalog.BACKCHANNEL else None)
        warn_of_strangers(group, [name for name in folder.samples if name not in release.samples])
        for name, sample in release.samples.items():
            reference = Reference(f"{group}/{name}", group, task, distribution=distributions.of(name))
            outputs = folder.samples.get(name, Sample(folder.path / name, {}))
            cases.append(case_of(reference, partial(_case, tree, reference, sample, outputs)))
    return cases


def _releases_for(folders: list[SubsetFolder], data: Sequence[Path]) -> dict[Path, SubsetFolder]:
    archives = [path for path in data if path.suffix != ".json"]
    if not (archives and folders):
        return {}
    names = {folder.path: folder.subset.name if folder.subset else folder.path.name for folder in folders}
    found = find_subsets(archives, {*names.values(), *catalog.RELEASED})
    if len(folders) == len(found) == 1 and names[folders[0].path] not in catalog.RELEASED:
        return {folders[0].path: next(iter(found.values()))}  # one folder of outputs, under a name of its own
    releases = {path: found[name] for path, name in names.items() if name in found}
    if not releases and not any((path / catalog.ICC_DISTRIBUTION.name).is_file() for path in archives):
        raise BadInput(f"--data holds none of the subsets being scored ({', '.join(sorted(set(names.values())))}).")
    if absent := sorted({name for name in names.values() if name not in found}):
        logger.warning("--data lacks %s, so annotations and expected samples come from the outputs.", ", ".join(absent))
    versions = [
        version for version in (catalog.V1_0, catalog.V1_5) if any(item.name in names.values() for item in version)
    ]
    unscored = [item.name for version in versions for item in version if item.name in found.keys() - names.values()]
    if len(folders) > 1 and unscored:
        logger.warning("--data also has %s, for which there are no outputs.", ", ".join(unscored))
    return releases


def _is_scorable(folder: SubsetFolder) -> bool:
    if folder.subset is None:
        logger.warning("Skipping %s: it has no annotation files, and is not named one of %s.", folder.path, SUBSETS)
    return folder.subset is not None


def _group_names(folders: list[SubsetFolder], tree: Tree) -> list[str]:
    """A subset's name, after its system's folder where the tree holds several systems."""
    names = [folder.subset.name if folder.subset else folder.path.name for folder in folders]
    paths = [folder.path.parent.parts[len(tree.root.parts) :] for folder in folders]
    prefixes = tree.prefixes([folder.path.parent.parts for folder in folders], VERSION_FOLDERS)
    groups = [prefix + name for prefix, name in zip(prefixes, names, strict=True)]
    clashes = Counter(groups)
    full_paths = ("/".join((*path, folder.path.name)) for path, folder in zip(paths, folders, strict=True))
    return [group if clashes[group] == 1 else full for group, full in zip(groups, full_paths, strict=True)]


def _holding_distribution(listing: Listing) -> list[Path]:
    return sorted(folder for folder, files in listing.items() if catalog.ICC_DISTRIBUTION.name in files)


def _case(tree: Tree, reference: Reference, inputs: Sample, outputs: Sample) -> Case:
    is_overlap, retranscribe = reference.task == catalog.OVERLAP, tree.options.retranscribe
    label = tree.label(outputs, _LABEL_FILES.get(reference.task, ""))
    has_output = outputs.audio("output") or ("output.json" in outputs.files and not retranscribe)
    if not (has_output or (is_overlap and label is not None)):
        wanted = "output.wav to transcribe" if retranscribe else "output.wav or output.json"
        with suppress(BadInput):
            reference = replace(reference, events=read_annotation(inputs, reference.task).events)
        return Case(reference, Unscorable("missing", f"{outputs.path} has no {wanted}."))
    is_optional = is_overlap and catalog.ANNOTATION_FILES[catalog.OVERLAP] not in inputs.files  # for some figures
    annotation = Annotation() if is_optional else read_annotation(inputs, reference.task)
    reference = replace(reference, **annotation._asdict())
    prediction = Prediction(tree.track(outputs, "output"), labels=label)
    if prediction.output.audio and (clip := inputs.audio("input")):
        with suppress(BadInput):  # the input's length only serves to flag a short output
            reference = replace(reference, duration=audio.duration_of(clip.read()))
    if not is_overlap:
        return Case(
            replace(reference, user=Track(inputs.audio("input") if prediction.output.audio else None)), prediction
        )
    both = Sample(
        inputs.path, inputs.files | outputs.files
    )  # the ASR script leaves the inputs' transcripts with the outputs
    if tree.options.judge is None:  # nothing reads the other transcripts, so they cannot fail the sample
        reference = replace(reference, user=Track(both.audio("input")))
    else:
        reference = replace(reference, user=tree.track(both, "input"), clean_user=tree.track(both, "clean_input"))
    needs_clean = tree.options.judge is not None or tree.options.prosody
    return Case(reference, replace(prediction, clean=tree.track(outputs, "clean_output") if needs_clean else Track()))
