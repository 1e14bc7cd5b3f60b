"""Full-Duplex-Bench v2: two agents, each hearing what the other has just said."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import soxr

from fdb_datasets import audio
from fdb_datasets.audio import Samples
from fdb_datasets.errors import BadInput
from fdb_metrics.agents.frames import Queue
from fdb_metrics.agents.session import Endpointing
from fdb_metrics.backends.detector import AUDIBLE_RMS
from fdb_metrics.backends.recording import RATE
from fdb_metrics.runs.line import Line
from fdb_metrics.runs.players import Take
from fdb_metrics.tasks.dialogue.conversation import closes

TICKS_PER_SECOND = 25
PAUSE_TICKS = 12  # of silence, after which the examiner's words are checked for the closing phrase
SYSTEM_INSTRUCTIONS = "You are a helpful assistant in a spoken conversation. Speak English."
PACINGS = {
    "slow": Endpointing(silence=0.5),
    "fast": Endpointing(silence=0.6, barge_in=None, threshold=0.6, prefix=1.2),
}


def examiner_instructions(row: Mapping[str, Any]) -> str:
    if not row.get("examiner_task_prompt"):
        raise BadInput("a v2 row needs 'examiner_task_prompt'")
    manner = f"{row.get('examiner_system_prompt') or ''} Let the other party finish before you speak.".strip()
    return f"{manner}\n\n{row['examiner_task_prompt']}"


class _Wire:
    def __init__(self, speaker: Line, listener: Line) -> None:
        self._listener, self._queue = listener, Queue()
        same = speaker.out_rate == listener.rate
        self._resample = (
            (lambda x: x)
            if same
            else soxr.ResampleStream(speaker.out_rate, listener.rate, 1, quality="LQ").resample_chunk
        )

    def send(self, spoken: Samples) -> None:
        self._queue.add(self._resample(spoken))

    def deliver(self, tick: int) -> Samples:
        """Feed the listener up to the end of `tick`, and return what it says."""
        return self._listener.feed(
            self._queue.take(tick * self._listener.rate // TICKS_PER_SECOND - self._listener.heard)
        )


def play(system: Line, examiner: Line, max_seconds: float, transcribe: Callable[[Samples], str]) -> Take:
    """An examiner that gives no transcript of its own is transcribed whenever it pauses."""
    to_system, to_examiner = _Wire(examiner, system), _Wire(system, examiner)
    utterance: list[Samples] = []
    quiet, is_over = 0, False
    for tick in range(1, round(max_seconds * TICKS_PER_SECOND) + 1):
        asked, answered = to_examiner.deliver(tick), to_system.deliver(tick)
        to_system.send(asked)
        to_examiner.send(answered)
        quiet = 0 if len(asked) and asked.std() > AUDIBLE_RMS else quiet + 1
        if utterance or not quiet:
            utterance.append(asked)
        if quiet >= PAUSE_TICKS:
            said = getattr(examiner.agent, "transcript", None)
            if said is None and utterance:
                said = transcribe(audio.resample(np.concatenate(utterance), examiner.out_rate, RATE))
            utterance = []
            if is_over := closes(said or ""):
                break
    ending = system.ending()
    ending["fell_behind"] |= examiner.ending()["fell_behind"] and examiner.session.clock == "wall"
    if is_over:  # a farewell is not owed
        ending |= {"cut_off": False, "unspoken": False}
    return Take(
        {"audio": (system.recording(), system.out_rate), "examiner": (examiner.recording(), examiner.out_rate)}, ending
    )
