"""Duplex-MPE's closed loop: what follows the request waits for the model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fdb_datasets import audio, mpe
from fdb_datasets.audio import Samples
from fdb_metrics.backends.silero import FRAME_SECONDS
from fdb_metrics.runs.line import CHUNK_SECONDS, Line
from fdb_metrics.runs.players import Take
from fdb_metrics.runs.players.voicing import Voicing
from fdb_metrics.tasks.mpe import timeline
from fdb_metrics.tasks.mpe.windows import (
    ANSWERING_SECONDS,
    LONGEST_REPLY,
    OPENING_SECONDS,
    RESPONSE_SECONDS,
    MpeProtocol,
)

GAP = 0.5

Clip = tuple[Samples, int]


def _seconds(frames: int) -> float:
    return round(frames * FRAME_SECONDS, 4)


class _Player:
    def __init__(self, line: Line, protocol: MpeProtocol) -> None:
        self.line, self.voicing, self._protocol = line, Voicing(line.out_rate), protocol
        self._size = round(CHUNK_SECONDS * line.rate)

    @property
    def now(self) -> int:
        return self.line.spoken // self.voicing.frame_size

    def play(self, samples: Samples, rate: int) -> None:
        if rate != self.line.rate:
            length = round(len(samples) * self.line.rate / rate)
            if self._protocol.filters_input:
                samples = np.pad(audio.resample(samples, rate, self.line.rate), (0, 1))[:length]
            else:
                places = np.linspace(0, len(samples) - 1, length)
                samples = np.interp(places, np.arange(len(samples)), samples).astype(np.float32)
        self.line.play(samples, self._size)

    def wait(self, seconds: float, until: Callable[[], bool] | None = None) -> bool:
        silence, length = np.zeros(self._size, np.float32), round(seconds * self.line.rate)
        for start in range(0, length, self._size):
            self.line.feed(silence[: length - start])
            if until:
                self.catch_up()
                if until():
                    return True
        return False

    def catch_up(self) -> None:
        self.voicing.hear(self.line.unread())

    def await_reply(self) -> dict[str, Any]:
        self.catch_up()
        voicing, end, known = self.voicing, self.now, len(self.voicing.run_starts)
        is_speaking = voicing.is_open
        self._let_it_open()
        is_speaking |= any(start < end for start in voicing.run_starts[known:])

        def onset() -> int | None:
            starts = (start for start in voicing.run_starts[known:] if 0 <= _seconds(start - end) <= RESPONSE_SECONDS)
            return None if is_speaking else next(starts, None)

        if not is_speaking and onset() is None:
            self.wait(RESPONSE_SECONDS - _seconds(self.now - end), lambda: onset() is not None)
            self._let_it_open()
        began = end if is_speaking else onset()
        record = dict.fromkeys(("onset_s", "onset_latency_s", "endpoint_s", "response_duration_s"))
        record |= {
            "outcome": "T_MISS_5S",
            "t_end_s": _seconds(end),
            "speaking_at_t_end": is_speaking,
            "forced_floor_return": False,
        }
        if began is None:
            return record
        if not is_speaking:
            record |= {"onset_s": _seconds(began), "onset_latency_s": _seconds(began - end)}
        patient = self._protocol.reconsiders_misses
        if not self.wait(
            LONGEST_REPLY - _seconds(self.now - began),
            lambda: voicing.is_finished and not (patient and voicing.opening),
        ):
            return record | {
                "outcome": "T_OVERLONG_60S",
                "response_duration_s": LONGEST_REPLY,
                "forced_floor_return": True,
            }
        last = voicing.last_run_end or began
        outcome = "T_HIT_CONTINUATION" if is_speaking else "T_HIT_5S"
        return record | {
            "outcome": outcome,
            "endpoint_s": _seconds(last),
            "response_duration_s": _seconds(last - began),
        }

    def _let_it_open(self) -> None:
        """Speech may have begun that the detector has not yet confirmed."""
        if self._protocol.reconsiders_misses and self.voicing.opening:
            self.wait(OPENING_SECONDS, lambda: not self.voicing.opening)


def play(line: Line, scenario: mpe.Scenario, preamble: Clip, clips: Sequence[Clip], protocol: MpeProtocol) -> Take:
    player = _Player(line, protocol)
    if len(preamble[0]):
        player.play(*preamble)
        player.wait(GAP)
    rows, request = [], None
    for turn, clip in zip(scenario.turns, clips, strict=True):
        start = _seconds(player.now)
        player.play(*clip)
        times = {"turn_start": start, "turn_end": _seconds(player.now), "win_start": start}
        if turn.event_type == mpe.REQUEST:
            request = player.await_reply()
        else:
            player.wait(ANSWERING_SECONDS if turn.event_type == mpe.QUESTION else GAP)
        names = {"turn_index": turn.turn_index, "event_type": turn.event_type, "speaker": turn.speaker}
        rows.append(names | times | {"win_end": _seconds(player.now)})
    player.catch_up()
    ending, episodes = line.ending(), player.voicing.episodes(protocol.trims_last_episode)
    record = {
        "protocol_id": timeline.PROTOCOL_ID,
        **{name: getattr(scenario, name) for name in ("scenario_id", "pair_id", "addressing")},
        "run_seed": line.session.seed,
        "assistant_wav_sr": line.out_rate,
        "evaluation_clock": timeline.AUDIO_CLOCK if ending["clock"] == "audio" else ending["clock"],
        "aed_config": timeline.DETECTOR_SETTINGS,
        "total_duration_s": _seconds(player.now),
        "assistant_speech_segments": [list(map(_seconds, episode)) for episode in episodes],
        "rows": rows,
        "T": request,
    }
    return Take({"audio": (line.recording(), line.out_rate)}, ending, {"timeline": record})
