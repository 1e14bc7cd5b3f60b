"""What was said in a conversation, where it ended, and what the judge is shown of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from fdb_datasets.values import checked
from fdb_metrics.core.words import Words, spoken_text, utterances, word_spans

TURN_GAP = 1.2
_CLOSING = re.compile(r"conversation(?: i)?s (?:now )?over\b")


class Line(msgspec.Struct):
    """An entry of the official `transcripts.json`, which has no times."""

    speaker: Literal["Examiner", "Evaluatee"]
    text: str


def parse_lines(value: Any) -> list[Line]:
    return checked(value, list[Line], "a list of {speaker, text}")


@dataclass(frozen=True)
class Conversation:
    examiner: Words | None
    system: Words | None
    lines: Sequence[Line] = ()

    @property
    def closing_time(self) -> float | None:
        """When the examiner first finishes the closing phrase."""
        words = self.examiner or ()
        ends = (
            span.end for at, span in enumerate(word_spans(words)) if closes(spoken_text(words[max(0, at - 3) : at + 1]))
        )
        return next(ends, None)

    @property
    def is_closed(self) -> bool | None:
        if self.examiner is not None:
            return self.closing_time is not None
        return self.replies_before_closing is not None if self.lines else None

    @property
    def replies_before_closing(self) -> int | None:
        replies = 0
        for line in self.lines:
            if line.speaker == "Examiner" and closes(line.text):
                return replies
            replies += line.speaker == "Evaluatee"
        return None

    def until_closing(self) -> "Conversation":
        if (end := self.closing_time) is None:
            return self
        examiner, system = (words and _begun_by(words, end) for words in (self.examiner, self.system))
        return Conversation(examiner, system, self.lines)


def closes(text: str) -> bool:
    return bool(_CLOSING.search(re.sub(r"[^a-z ]", "", text.lower())))


def _begun_by(words: Words, time: float) -> Words:
    return tuple(
        word for word, span in zip(words, word_spans(words), strict=True) if span.start < time or span.end <= time
    )


def with_both_sides_times(examiner: Words, system: Words) -> dict[str, Any]:
    turns = [
        {"speaker": speaker, "start": round(span.start, 2), "end": round(span.end, 2), "text": spoken_text(said)}
        for speaker, words in (("examiner", examiner), ("system", system))
        for span, said in utterances(words, TURN_GAP)
    ]
    return {"turns": sorted(turns, key=lambda turn: turn["start"])}


def with_the_systems_times(examiner: Words, system: Words) -> dict[str, Any]:
    timed = zip(system, word_spans(system), strict=True)
    return {
        "examiner_text": spoken_text(examiner),
        "system_text": spoken_text(system),
        "system_words": [f"[{span.start:.2f}, {span.end:.2f}]: {word.text}" for word, span in timed],
    }
