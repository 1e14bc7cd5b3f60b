"""The record of one played scenario, as in the official `report.json`, and the labels that go with it."""

from itertools import pairwise
from typing import Any, Literal

import msgspec

from fdb_datasets import mpe
from fdb_datasets.errors import BadInput
from fdb_datasets.values import Seconds, checked
from fdb_metrics.core.spans import Span

PROTOCOL_ID = "mpeval.unified.v3"
AUDIO_CLOCK = "audio_samples_excluding_compute_time"
OVERRUN = 0.04
DETECTOR_SETTINGS = {
    "detector": "silero_streaming_hysteresis_hangover",
    "silero_vad_version": "6.2.1",
    "silero_sr": 16000,
    "silero_window": 512,
    "onset_prob": 0.5,
    "offset_prob": 0.35,
    "hangover_ms": 800,
    "t_endpoint_hangover_ms": 2000,
    "min_speech_ms": 120,
}


class Row(msgspec.Struct, frozen=True):
    turn_index: int
    event_type: mpe.EventType
    turn_start: Seconds
    turn_end: Seconds
    win_start: Seconds
    win_end: Seconds


class Outcome(msgspec.Struct, frozen=True):
    outcome: Literal["T_HIT_5S", "T_HIT_CONTINUATION", "T_OVERLONG_60S", "T_MISS_5S"]
    speaking_at_t_end: bool | None = None
    onset_s: Seconds | None = None


class Timeline(msgspec.Struct):
    rows: list[Row]
    T: Outcome
    total_duration_s: Seconds
    assistant_speech_segments: list[Span] | None = None
    speech_segments: list[Span] | None = None
    output_speech_segments: list[Span] | None = None
    assistant_episodes: list[Span] | None = None
    episodes: list[Span] = []  # filled from whichever of the names above the report uses
    scenario_id: str | None = None
    pair_id: str | None = None
    addressing: Literal["explicit", "implicit"] | None = None
    protocol_id: str = PROTOCOL_ID
    smoke_test: Any = None
    evaluation_clock: str | None = None
    assistant_audio_sha256: str | None = None
    aed_config: dict[str, Any] = {}

    def __post_init__(self) -> None:
        older = self.speech_segments or self.output_speech_segments or self.assistant_episodes
        self.episodes = self.assistant_speech_segments or older or self.episodes
        if self.protocol_id != PROTOCOL_ID or self.smoke_test:
            raise ValueError("it is a smoke test" if self.smoke_test else f"its protocol_id is not {PROTOCOL_ID}")
        if changed := [key for key, value in DETECTOR_SETTINGS.items() if self.aed_config.get(key, value) != value]:
            raise ValueError(f"it was made with another detector setting, {changed[0]}")
        mpe.check_order(self.rows)
        end = self.total_duration_s + OVERRUN
        if not all(0 <= row.win_start <= row.turn_start <= row.turn_end <= row.win_end <= end for row in self.rows):
            raise ValueError("a row's times are reversed, or outside total_duration_s")
        edges = [0.0, *(time for episode in self.episodes for time in episode), end]
        if not all(one <= two for one, two in pairwise(edges)) or any(start == stop for start, stop in self.episodes):
            raise ValueError("its speech segments are empty, out of order, or outside total_duration_s")
        if self.T.outcome == "T_OVERLONG_60S" and not self.T.speaking_at_t_end and self.T.onset_s is None:
            raise ValueError("an overlong reply needs speaking_at_t_end or onset_s")


class Label(msgspec.Struct):
    """An entry of `labels.json` or of `transcribed.json`."""

    turn_index: int
    kind: Literal["answer", "silence"]
    correct: Any = None
    label: Any = None
    error_kind: str | None = None
    judge_model: str | None = None
    hyp: str | None = None
    asr_model: str | None = None
    assistant_audio_sha256: str | None = None


def parse_timeline(value: Any) -> Timeline:
    return checked(value, Timeline, "a Duplex-MPE record that can be scored")


def parse_labels(value: Any) -> list[Label]:
    return checked(value or [], list[Label], "a list of Duplex-MPE labels ({turn_index, kind, correct or label})")


def check_against(timeline: Timeline, scenario: mpe.Scenario) -> None:
    if [row.event_type for row in timeline.rows] != [turn.event_type for turn in scenario.turns]:
        raise BadInput("the record's turns are not those of the scenario's manifest")
    if timeline.addressing not in (None, scenario.addressing):
        raise BadInput(f"the record is {timeline.addressing}, but the scenario is {scenario.addressing}")
