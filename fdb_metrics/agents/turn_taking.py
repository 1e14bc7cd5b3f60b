"""The one wrapper that makes any turn-based model listen while it speaks: endpointing, barge-in and honest delay."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fdb_datasets import audio
from fdb_datasets.audio import Samples
from fdb_metrics.agents.frames import FrameAgent, Queue
from fdb_metrics.agents.session import Endpointing, Session
from fdb_metrics.backends.recording import RATE
from fdb_metrics.backends.silero import FRAME, FRAME_SECONDS, HYSTERESIS, StreamingDetector

SHORTEST_UTTERANCE = 0.2


@dataclass
class Turn:
    """What a turn-based model replies to."""

    audio: Samples  # the user's utterance at 16 kHz; empty if the model is to speak first
    messages: list[dict[str, Any]]  # the conversation so far, for the model to add to
    session: Session
    _started: float = field(default_factory=time.perf_counter)
    _is_abandoned: bool = False

    @property
    def delay(self) -> float:
        """The compute time so far, where that counts and is not already passing on the wall clock."""
        return time.perf_counter() - self._started if self.session.clock == "measured" else 0.0

    def call_tool(self, name: str, arguments: Any) -> dict[str, Any]:
        return {"status": "cancelled"} if self._is_abandoned else self.session.call_tool(name, arguments, self.delay)


@dataclass
class _Pending:
    turn: Turn
    speech: Future[Samples]
    frames_to_wait: int
    calls_before: int


class TurnTaker(FrameAgent):
    """`reply(turn)` returns speech as `(samples, rate)` or `{array, sampling_rate}`, or None to say nothing."""

    sr, out_sr, frame_size = RATE, 24000, FRAME

    def __init__(self, reply: Callable[[Turn], Any], endpointing: Endpointing | None = None) -> None:
        super().__init__()
        self._reply, self.endpointing, self._session = reply, endpointing or Endpointing(), Session()
        self._detector = StreamingDetector()
        self._messages: list[dict[str, Any]] = []
        self._unanswered = np.zeros(0, np.float32)  # an utterance whose reply was cut off before it began
        self._utterance: list[Samples] = []
        self._voiced = self._quiet = 0  # frames
        self._pending: _Pending | None = None
        self._speech, self._saying = Queue(), ""
        self._background: ThreadPoolExecutor | None = None
        self.transcript = ""

    def start(self, session: Session) -> None:
        self._session, self.endpointing = session, session.endpointing or self.endpointing
        self._background = ThreadPoolExecutor(1) if session.clock == "wall" else None
        if session.speaks_first:
            self._respond()

    def close(self) -> None:
        if self._pending:
            self._pending.turn._is_abandoned = True
        if self._background:
            self._background.shutdown(cancel_futures=True)

    @property
    def clock(self) -> str:
        return self._session.clock

    @property
    def is_preparing(self) -> bool:
        return self._pending is not None

    def step(self, frame: Samples) -> Samples:
        self._listen(frame)
        if pending := self._pending:
            pending.frames_to_wait -= 1
            if pending.frames_to_wait < 0 and pending.speech.done():
                self._begin_speaking(pending)
        spoken = self._speech.take(FRAME * self.out_sr // RATE)
        if self._saying and not self._speech:
            self.transcript, self._saying = f"{self.transcript} {self._saying}".strip(), ""
        return spoken

    def _listen(self, frame: Samples) -> None:
        rules = self.endpointing
        (probability,) = self._detector.probabilities(frame)
        is_voiced = probability >= rules.threshold - (HYSTERESIS if self._voiced and not self._quiet else 0.0)
        self._voiced, self._quiet = self._voiced + is_voiced, 0 if is_voiced else self._quiet + 1
        self._utterance.append(frame)
        is_busy = bool(self._pending or self._speech)
        if is_busy and rules.barge_in and self._voiced * FRAME_SECONDS >= rules.barge_in:
            self._give_way()
        elif not self._voiced or self._quiet * FRAME_SECONDS >= rules.silence:
            if self._voiced * FRAME_SECONDS < SHORTEST_UTTERANCE or (is_busy and rules.barge_in):
                self._voiced = 0
                del self._utterance[: max(0, len(self._utterance) - round(rules.prefix / FRAME_SECONDS))]
            elif not is_busy:
                self._respond()

    def _respond(self) -> None:
        turn = Turn(np.concatenate([self._unanswered, *self._utterance]), list(self._messages), self._session)
        self._unanswered, self._utterance, self._voiced = turn.audio[:0], [], 0
        calls_before = len(self._session.calls)
        if self._background:
            speech = self._background.submit(self._speak, turn)
        else:
            speech = Future[Samples]()
            speech.set_result(self._speak(turn))
        self._pending = _Pending(turn, speech, round(turn.delay / FRAME_SECONDS), calls_before)

    def _speak(self, turn: Turn) -> Samples:
        spoken = self._reply(turn)
        if spoken is None:
            return np.zeros(0, np.float32)
        samples, rate = (spoken["array"], spoken["sampling_rate"]) if isinstance(spoken, Mapping) else spoken
        return audio.resample(audio.from_array(samples).mean(axis=1), rate, self.out_sr)

    def _begin_speaking(self, pending: _Pending) -> None:
        self._speech.add(pending.speech.result())
        self._pending, self._messages = None, pending.turn.messages
        last = self._messages[-1] if self._messages else {}
        self._saying = str(last.get("content") or "") if last.get("role") == "assistant" else ""

    def _give_way(self) -> None:
        if pending := self._pending:
            pending.turn._is_abandoned = True
            self._session.withdraw_future_calls()
            if len(self._session.calls) > pending.calls_before:  # the model must remember what it has already done
                self._messages = list(pending.turn.messages)
            else:
                self._unanswered = pending.turn.audio
        self._pending, self._saying = None, ""
        self._speech.keep_first(0)
