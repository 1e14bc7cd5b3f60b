"""Word-timed transcripts, in the three shapes that the releases and their users write."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec

from fdb_datasets.values import MAX_ITEMS, Seconds, checked

_EXPECTED = 'a word-timed transcript ({"chunks": [{"text": ..., "timestamp": [start, end]}]}, in seconds)'


class Word(NamedTuple):
    text: str
    start: float | None
    end: float | None
    speaker: int | None = None


class _Chunk(msgspec.Struct):
    text: str
    timestamp: tuple[Seconds | None, Seconds | None] | None

    def word(self, speaker: int | None = None) -> Word:
        start, end = self.timestamp or (None, None)
        return Word(self.text.strip(), start, end, speaker)


_Chunks = Annotated[list[_Chunk], msgspec.Meta(max_length=MAX_ITEMS)]


class _Transcript(msgspec.Struct):
    chunks: _Chunks


class _Speaker(msgspec.Struct):
    speaker: int
    item: _Chunks


def parse_transcript(value: Any) -> tuple[Word, ...]:
    """Words in file order, from `{text, chunks}`, a list of chunks, or a list of `{speaker, item}`."""
    if not isinstance(value, list | tuple):
        return tuple(chunk.word() for chunk in checked(value, _Transcript, _EXPECTED).chunks)
    if value and isinstance(value[0], Mapping) and "item" in value[0]:
        speakers = checked(value, list[_Speaker], _EXPECTED)
        return tuple(chunk.word(speaker.speaker) for speaker in speakers for chunk in speaker.item)
    return tuple(chunk.word() for chunk in checked(value, _Chunks, _EXPECTED))
