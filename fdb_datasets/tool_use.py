"""Full-Duplex-Bench v3: spoken requests, and the tool calls that each should lead to."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from fdb_datasets import catalog
from fdb_datasets.copies import Root, list_copy
from fdb_datasets.files import StoredFile
from fdb_datasets.layout import Sample, merged
from fdb_datasets.values import checked
from fdb_datasets.walk import Listing

TASK = "tool_use"
SPLIT = "test"
SIZE = 100
RECORDING_NAME = re.compile(r"((?:ecommerce|finance|housing|travel)_\d\d)(?:_([0-9a-f]{24}))?")

ARCHIVE = catalog.Download(
    "fdb_v3_data_released.zip",
    "https://drive.google.com/uc?id=1SO_4MTazWQ_jvCx0dtmpQ-t40bdd07yz",
    "37545bd896f81718136598cf5be25d42ea9aa22efcd91f58370938d05d7d672f",
)
CATALOGUE = catalog.from_repository(
    "3e799c45a045256f47d5f1c9cda90157e2d2ec9e",
    "v3/benchmark_data_v2.json",
    "816bc3cb6266c0110ae55dfaca3676f0e894b5c2dca89210e5dc7f85338b4663",
)

# What is known to be wrong with the released labels, and for which scenarios.
LABEL_PROBLEMS = {
    "label_unknown_argument": (
        "expects an argument that the tool does not have",
        "housing_05 housing_14 housing_15 ecommerce_12",
    ),
    "label_wrong_type": (
        "expects a number or boolean where the tool declares a string",
        "housing_03 housing_08 housing_13 housing_20 housing_22 housing_24 housing_25",
    ),
    "label_omits_argument": (
        "leaves out a required argument, which the model must then invent",
        "housing_04 housing_05 housing_15 housing_20 housing_21 housing_22 housing_24 housing_25",
    ),
    "label_ignores_condition": ("scores a conditional request as unconditional", "travel_20 finance_20 ecommerce_20"),
    "label_differs_from_request": (
        "differs from what the speaker asks",
        "travel_02 housing_11 housing_18 ecommerce_08",
    ),
}


class ExpectedCall(msgspec.Struct, frozen=True):
    function: str
    args: dict[str, Any] = {}
    note: str | None = None


class Exchange(msgspec.Struct, frozen=True):
    user: str = ""
    user_annotated: str | None = None
    ai: str = ""


class Scenario(msgspec.Struct, frozen=True):
    expected_tool_calls: list[ExpectedCall]
    id: str = ""
    domain: str | None = None
    title: str | None = None
    difficulty: str | None = None
    dialogue: list[Exchange] = []
    acting_notes: str | None = None
    disfluency_features: list[str] = []
    state_rollback_test: bool | None = None
    state_rollback_details: dict[str, Any] | None = None
    latency_profile: str | None = None

    @property
    def exchange(self) -> Exchange:
        """The one that was recorded."""
        return self.dialogue[-1] if self.dialogue else Exchange()

    @property
    def recorded_part(self) -> "Scenario":
        """The same, whether it came from the catalogue or from a recording's own file."""
        return msgspec.structs.replace(self, dialogue=self.dialogue[-1:])

    @property
    def label_problems(self) -> list[str]:
        return [name for name, (_, scenarios) in LABEL_PROBLEMS.items() if self.id in scenarios.split()]


class _Catalogue(msgspec.Struct):
    scenarios: list[Scenario]


def parse_scenario(value: Any) -> Scenario:
    return checked(value, Scenario, "a Full-Duplex-Bench v3 scenario")


def parse_catalogue(value: Any) -> Mapping[str, Scenario]:
    return {item.id: item for item in checked(value, _Catalogue, "a Full-Duplex-Bench v3 catalogue").scenarios}


def scenario_file(recording: Sample) -> StoredFile | None:
    return recording.files.get("metadata.json") or recording.files.get("scenario.json")


def recordings_in(listing: Listing) -> dict[str, Sample]:
    named = (Sample(folder, files) for folder, files in listing.items() if RECORDING_NAME.fullmatch(folder.name))
    return dict(sorted(merged(sample for sample in named if scenario_file(sample) or sample.audio("input")).items()))


def find_recordings(roots: Iterable[Root]) -> dict[str, Sample]:
    return {name: sample for root in roots for name, sample in recordings_in(list_copy(root)).items()}
