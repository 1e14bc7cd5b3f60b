"""Rows of Full-Duplex-Bench v3."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
from datasets import Audio, Features, Json, List, Value

from fdb_datasets import downloads, tool_use
from fdb_datasets.copies import Root
from fdb_datasets.errors import BadInput, Unavailable
from fdb_datasets.layout import Sample, input_stamps
from fdb_datasets.rows import Entry, Row, Splits, share
from fdb_datasets.rows.clips import input_columns

_TEXT = Value("string")
FEATURES = Features(
    dict.fromkeys(("id", "subset", "example_id", "speaker_id", "domain", "title", "difficulty"), _TEXT)
    | {
        "audio": Audio(),
        "duration": Value("float64"),
        "dialogue": List({"user": _TEXT, "user_annotated": _TEXT, "ai": _TEXT}),
        "acting_notes": _TEXT,
        "disfluency_features": List(_TEXT),
        # One key takes strings, integers and booleans, which only JSON keeps apart.
        "expected_tool_calls": List({"function": _TEXT, "args": Json(), "note": _TEXT}),
        "num_expected_calls": Value("int64"),
        "state_rollback_test": Value("bool"),
        "state_rollback_details": Json(),
        "latency_profile": _TEXT,
        "label_problems": List(_TEXT),
    }
)


@dataclass
class RecordingSplit:
    local: dict[str, Sample] | None = None

    @property
    def size(self) -> int:
        return len(self.local) if self.local else tool_use.SIZE

    def stamps(self) -> list[str]:
        return input_stamps(self.local) if self.local else [tool_use.ARCHIVE.sha256]

    def entries(self) -> list[Entry]:
        return [Entry(name, tool_use.SPLIT, tool_use.TASK) for name in self._recordings()]

    def rows(self, shard: int, count: int) -> Iterator[Row]:
        return (_row(name, sample) for name, sample in share(list(self._recordings().items()), shard, count))

    def _recordings(self) -> dict[str, Sample]:
        self.local = self.local or tool_use.find_recordings([downloads.fetch(tool_use.ARCHIVE)])
        return self.local


def _row(name: str, sample: Sample) -> Row:
    file = tool_use.scenario_file(sample)
    if file is None:
        raise BadInput(f"{sample.path}: metadata.json is missing")
    scenario = file.parse_json(tool_use.parse_scenario)
    row = msgspec.to_builtins(scenario) | input_columns(sample, name)
    details = scenario.state_rollback_details
    return row | {
        "id": name,
        "subset": tool_use.SPLIT,
        "example_id": scenario.id,
        "speaker_id": name.removeprefix(scenario.id).lstrip("_") or None,
        "expected_tool_calls": [call | {"args": json.dumps(call["args"])} for call in row["expected_tool_calls"]],
        "num_expected_calls": len(scenario.expected_tool_calls),
        "state_rollback_details": None if details is None else json.dumps(details),
        "label_problems": scenario.label_problems,
    }


def find_splits(copy: Root | None) -> Splits:
    local = None if copy is None else tool_use.find_recordings([copy])
    if local == {}:
        raise Unavailable(f"{copy} holds no <scenario>_<speaker>/metadata.json, unpacked or in a zip.")
    return {tool_use.SPLIT: RecordingSplit(local)}, {}
