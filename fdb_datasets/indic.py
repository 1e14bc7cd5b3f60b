"""IndicFDB: the four v1 tasks in ten languages, as `<language>/<task>/<sample>/` folders."""

from collections import defaultdict
from typing import Annotated, Any, NamedTuple

import msgspec

from fdb_datasets.annotations import Span
from fdb_datasets.errors import BadInput
from fdb_datasets.layout import Sample, merged
from fdb_datasets.values import checked
from fdb_datasets.walk import Listing

LANGUAGES = {
    "english": "en",
    "hindi": "hi",
    "bengali": "bn",
    "punjabi": "pa",
    "gujarati": "gu",
    "marathi": "mr",
    "kannada": "kn",
    "telugu": "te",
    "tamil": "ta",
    "malayalam": "ml",
}
PAUSE, TURN, BACKCHANNEL, INTERRUPTION = "pausehandling", "turntaking", "backchanneling", "interruptions"
SIZES = {PAUSE: 315, TURN: 235, BACKCHANNEL: 385, INTERRUPTION: 300}  # per language

NO_DOWNLOAD = (
    "IndicFDB has no public download. Ask its authors (arXiv 2609.31967) for a copy, then pass the folder or zip that "
    "holds <language>/<task>/<sample>/ as data_dir= or --data."
)

Time = Annotated[float, msgspec.Meta(ge=0, le=3600)]


class Place(NamedTuple):
    """Where a set of samples sits in a tree."""

    above: tuple[str, ...]  # the path down to the language folder
    language: str
    task: str


class _Stretch(msgspec.Struct):
    start: Time | None = None
    end: Time | None = None
    pause_start: Time | None = None
    pause_end: Time | None = None
    backchannel_start: Time | None = None
    backchannel_end: Time | None = None

    def times(self) -> tuple[float | None, float | None]:
        pairs = ((self.pause_start, self.pause_end), (self.backchannel_start, self.backchannel_end))
        return next((pair for pair in pairs if pair != (None, None)), (self.start, self.end))


class Metadata(msgspec.Struct):
    """A sample's `metadata.json`. Each task fills in its own fields."""

    conversation_id: str | int | None = None
    clip_start: float | None = None
    clip_end: float | None = None
    clip_duration: Annotated[float, msgspec.Meta(gt=0, le=3600)] | None = None
    input_speaker_id: str | int | None = None
    human_speaker_id: str | int | None = None
    input_pauses: list[_Stretch] = []
    input_turn_end: Time | None = None
    human_turn_start: Time | None = None
    human_backchannels: list[_Stretch] = []
    category: str | None = None
    context_text: str | None = None
    interrupt_text: str | None = None
    interrupt_start: Time | None = None
    interrupt_end: Time | None = None

    def events(self, task: str) -> tuple[Span, ...]:
        """The pauses, the turn change, the human's backchannels or the interruption."""
        turn_end = self.input_turn_end
        by_task: dict[str, tuple[str, list[tuple[float | None, float | None]]]] = {
            PAUSE: ("input_pauses", [pause.times() for pause in self.input_pauses]),
            TURN: ("input_turn_end", [(turn_end, max(turn_end or 0.0, self.human_turn_start or 0.0))]),
            BACKCHANNEL: ("human_backchannels", [sound.times() for sound in self.human_backchannels]),
            INTERRUPTION: ("interrupt_start and interrupt_end", [(self.interrupt_start, self.interrupt_end)]),
        }
        wanted, pairs = by_task[task]
        spans = tuple(
            Span(start, end) for start, end in pairs if start is not None and end is not None and start <= end
        )
        if len(spans) < len(pairs) or not (spans or task == PAUSE):
            raise BadInput(f"the {task} task needs {wanted}, with no end before its start")
        return spans


def parse_metadata(value: Any) -> Metadata:
    return checked(value, Metadata, "IndicFDB metadata")


def read_metadata(sample: Sample, task: str) -> tuple[Metadata, tuple[Span, ...]]:
    """Pause clips can do without the file, since only a diagnostic reads their times."""

    def parse(value: Any) -> tuple[Metadata, tuple[Span, ...]]:
        metadata = parse_metadata(value)
        return metadata, metadata.events(task)

    if file := sample.files.get("metadata.json"):
        return file.parse_json(parse)
    if task != PAUSE:
        raise BadInput(f"{sample.path}: metadata.json is missing. Pass the benchmark's folder as --data.")
    return Metadata(), ()


def find_places(listing: Listing) -> dict[Place, dict[str, Sample]]:
    """In the paper's order of languages and tasks."""
    found = defaultdict(list)
    for folder, files in listing.items():
        parts = folder.parts
        if len(parts) > 3 and parts[-2].lower() in SIZES and parts[-3].lower() in LANGUAGES:
            found[Place(parts[:-3], parts[-3].lower(), parts[-2].lower())].append(Sample(folder, files))
    order = [*LANGUAGES, *SIZES]
    places = sorted(found, key=lambda place: (place.above, order.index(place.language), order.index(place.task)))
    return {place: merged(found[place]) for place in places}


def find_inputs(listing: Listing) -> dict[tuple[str, str], dict[str, Sample]]:
    """The benchmark's own samples by language and task, leaving out any outputs that lie in the same tree."""
    inputs: dict[tuple[str, str], dict[str, Sample]] = {}
    for (_, language, task), samples in find_places(listing).items():
        own = [sample for sample in samples.values() if "metadata.json" in sample.files or sample.audio("input")]
        if own:
            inputs[language, task] = merged([*inputs.get((language, task), {}).values(), *own])
    return inputs
