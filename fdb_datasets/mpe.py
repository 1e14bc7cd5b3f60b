"""Duplex-MPE: scenarios in which several people talk and an assistant is asked one thing."""

from collections import Counter
from typing import Any, Literal

import msgspec

from fdb_datasets.errors import BadInput
from fdb_datasets.files import escapes
from fdb_datasets.values import checked

TASK = "multi_party"
CONDITIONS = ("explicit", "implicit")
SPLIT = "test"
SIZE = 2000  # scenarios per condition

EventType = Literal["T", "N1", "N2", "N3", "N4_Q", "N4_R"]
REQUEST: EventType = "T"
QUESTION, RESOLUTION = "N4_Q", "N4_R"
UNADDRESSED = ("N1", "N2", "N3")


class Turn(msgspec.Struct, frozen=True):
    turn_index: int
    event_type: EventType
    speaker: str = ""
    text: str = ""
    addressee: str | None = None
    speech_act: str | None = None
    audio_path: str | None = None
    duration_s: float | None = None
    sample_rate: int | None = None


class Scenario(msgspec.Struct, frozen=True):
    scenario_id: str
    addressing: Literal["explicit", "implicit"]
    turns: list[Turn]
    pair_id: str | None = None
    trigger_index: int | None = None
    gold_answer: str | None = None
    supporting_indices: list[int] = []
    setting: str | None = None
    activity: str | None = None
    relation: str | None = None
    device_context: str | None = None
    register: str | None = None
    n_speakers: int | None = None

    def __post_init__(self) -> None:
        check_order(self.turns)
        if self.trigger_index not in (None, [turn.event_type for turn in self.turns].index(REQUEST)):
            raise ValueError("trigger_index is not the T turn")
        for path in (turn.audio_path for turn in self.turns if turn.audio_path):
            if escapes(path):
                raise ValueError(f"the path {path!r} escapes the release's root")


def check_order(turns: list[Any]) -> None:
    """Of a manifest's turns or a report's rows."""
    kinds = [turn.event_type for turn in turns]
    if [turn.turn_index for turn in turns] != list(range(len(turns))):
        raise ValueError("turn_index must count from 0 in playing order")
    if kinds.count(REQUEST) != 1:
        raise ValueError("there must be exactly one T turn")
    if any((one == QUESTION) != (two == RESOLUTION) for one, two in zip([None, *kinds], [*kinds, None], strict=True)):
        raise ValueError("N4_Q and N4_R must come as a pair")


def parse_scenario(value: Any) -> Scenario:
    return checked(value, Scenario, "a Duplex-MPE scenario")


def parse_manifest(value: Any, condition: str) -> list[Scenario]:
    scenarios: list[Scenario] = checked(value, list[Scenario], "a Duplex-MPE manifest")
    if stray := next((scenario for scenario in scenarios if scenario.addressing != condition), None):
        raise BadInput(f"{stray.scenario_id} is {stray.addressing}, but this is the {condition} manifest")
    for field in ("scenario_id", "pair_id"):
        counts = Counter(getattr(scenario, field) for scenario in scenarios)
        if repeated := [name for name, count in counts.items() if name and count > 1]:
            raise BadInput(f"the {field} {repeated[0]!r} occurs more than once")
    return scenarios
