"""Rows of IndicFDB."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from datasets import Audio, Features, List, Value
from propcache import cached_property

from fdb_datasets import indic
from fdb_datasets.copies import Root, list_copy
from fdb_datasets.errors import Unavailable
from fdb_datasets.layout import Sample, input_stamps
from fdb_datasets.rows import Entry, Row, Split, Splits, share
from fdb_datasets.rows.clips import SPAN, input_columns

_IDS = ("conversation_id", "input_speaker_id", "human_speaker_id")
FEATURES = Features(
    {name: Value("string") for name in ("id", "subset", "task", "language")}
    | {"audio": Audio(), "duration": Value("float64"), "events": List(SPAN)}
    | {name: Value("string") for name in ("context_text", "event_text", "context_text_en", "event_text_en")}
    | {name: Value("string") for name in ("category", *_IDS)}
    | {name: Value("float64") for name in ("clip_start", "clip_end", "clip_duration")}
)


@dataclass
class TaskSplit:
    task: str
    by_language: Mapping[str, Mapping[str, Sample]]
    english: Mapping[str, Sample]  # an interruption shares its name with its English counterpart
    _in_english: dict[str, indic.Metadata] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(map(len, self.by_language.values()))

    def stamps(self) -> list[str]:
        folders = (*self.by_language.values(), self.english)
        return [self.task, *(stamp for samples in folders for stamp in input_stamps(samples))]

    def entries(self) -> list[Entry]:
        groups = {f"{language}/{self.task}": samples for language, samples in self.by_language.items()}
        return [Entry(f"{group}/{name}", group, self.task) for group, samples in groups.items() for name in samples]

    def rows(self, shard: int, count: int) -> Iterator[Row]:
        return (self._row(*name) for name in share(self._names, shard, count))

    @cached_property
    def _names(self) -> list[tuple[str, str]]:
        return [(language, name) for language, samples in self.by_language.items() for name in samples]

    def _row(self, language: str, name: str) -> Row:
        sample, subset = self.by_language[language][name], f"{language}/{self.task}"
        metadata, events = indic.read_metadata(sample, self.task)
        if name in self.english and name not in self._in_english:  # once, since it may have to be fetched
            self._in_english[name] = indic.read_metadata(self.english[name], self.task)[0]
        english = self._in_english.get(name) or indic.Metadata()
        return {
            "id": f"{subset}/{name}",
            "subset": subset,
            "task": self.task,
            "language": language,
            **input_columns(sample, f"{subset}/{name}"),
            "events": [event._asdict() for event in events],
            "context_text": metadata.context_text,
            "event_text": metadata.interrupt_text,
            "context_text_en": english.context_text,
            "event_text_en": english.interrupt_text,
            **{key: getattr(metadata, key) for key in ("category", "clip_start", "clip_end", "clip_duration")},
            **{key: None if (value := getattr(metadata, key)) is None else str(value) for key in _IDS},
        }


def find_splits(config: str, tasks: Sequence[str], copy: Root | None) -> Splits:
    if copy is None:
        raise Unavailable(indic.NO_DOWNLOAD)
    inputs = indic.find_inputs(list_copy(copy))
    languages = list(indic.LANGUAGES) if config == "all" else [config]
    splits: dict[str, Split] = {}
    for task in tasks:
        if by_language := {language: inputs[language, task] for language in languages if (language, task) in inputs}:
            english = inputs.get(("english", task), {}) if task == indic.INTERRUPTION else {}
            splits[task] = TaskSplit(task, by_language, english)
    folder = "<language>" if config == "all" else config
    return splits, {
        task: f"{copy} holds no {folder}/{task}/<sample>/ folders, unpacked or in a zip."
        for task in tasks
        if task not in splits
    }
