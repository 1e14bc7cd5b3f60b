"""IndicFDB: `<model>/<language>/<task>/<sample>/output.wav`."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from fdb_datasets import audio, indic
from fdb_datasets.copies import list_copy
from fdb_datasets.errors import BadInput
from fdb_datasets.layout import Sample
from fdb_metrics.core.samples import Case, Prediction, Reference, Track, Unscorable
from fdb_metrics.runs.layouts.tree import Tree, case_of, warn_of_strangers
from fdb_metrics.tasks import references


def read_cases(tree: Tree) -> list[Case]:
    places = indic.find_places(tree.listing)
    if not places:
        return []
    inputs = indic.find_inputs(tree.listing)
    tree.claim(sample.path for samples in places.values() for sample in samples.values())
    released = {key: samples for root in tree.data for key, samples in indic.find_inputs(list_copy(root)).items()}
    systems = {
        place.above for place, samples in places.items() if any(sample.audio("output") for sample in samples.values())
    }
    outputs = {place: samples for place, samples in places.items() if place.above in systems or not systems}
    if not (released or inputs) and any(place.task != indic.PAUSE for place in outputs):
        raise BadInput(f"IndicFDB outputs need the benchmark's metadata.json files. {indic.NO_DOWNLOAD}")
    cases = []
    for (place, samples), prefix in zip(
        outputs.items(), tree.prefixes([place.above for place in outputs]), strict=True
    ):
        key, group = (place.language, place.task), f"{prefix}{place.language}/{place.task}"
        expected = released.get(key) or {**samples, **inputs.get(key, {})}
        english = (inputs | released).get(("english", place.task), {}) if place.task == indic.INTERRUPTION else {}
        warn_of_strangers(group, [name for name in samples if name not in expected])
        for name, sample in expected.items():
            reference = Reference(f"{group}/{name}", group, place.task)
            output = samples.get(name) or Sample(Path(*place.above, *key, name), {})
            cases.append(
                case_of(reference, partial(_case, tree, reference, place.language, sample, english.get(name), output))
            )
    return cases


def _case(
    tree: Tree, reference: Reference, language: str, inputs: Sample, english: Sample | None, outputs: Sample
) -> Case:
    metadata, events = indic.read_metadata(inputs, reference.task)
    in_english = indic.read_metadata(english, reference.task)[0] if english else indic.Metadata()
    reference = replace(
        reference, events=events, context_text=metadata.context_text, event_text=metadata.interrupt_text
    )
    if metadata.clip_duration is None and (clip := inputs.audio("input")):
        with suppress(BadInput):
            reference = replace(reference, duration=audio.duration_of(clip.read()))
    reference = references.for_indic_clip(
        reference, language, metadata, (in_english.context_text, in_english.interrupt_text)
    )
    if (sound := outputs.audio("output")) is None:
        return Case(reference, Unscorable("missing", f"{outputs.path} has no output.wav."))
    return Case(
        replace(reference, user=Track(inputs.audio("input"))),
        Prediction(Track(sound), labels=tree.label(outputs, "response_score.json")),
    )
