"""What a runner logged for one recording."""

import json
from typing import Any

import msgspec

from fdb_datasets.transcripts import parse_transcript
from fdb_datasets.values import Seconds, checked
from fdb_metrics.core.samples import Track
from fdb_metrics.core.words import Words


class Call(msgspec.Struct, frozen=True):
    function: str
    args: dict[str, Any]
    start: float | None = None


class Log(msgspec.Struct, frozen=True):
    calls: list[Call] = []
    has_calls: bool = True  # False: nobody logged them, so an empty list says nothing
    user_end: float | None = None  # by the official rule
    reply_start: float | None = None
    failure: str | None = None
    request: Words | None = None  # the user's words


class _Named(msgspec.Struct):
    name: str | None = None
    arguments: dict[str, Any] | str | None = None


class _Call(_Named):
    """The official log's fields, or those of OpenAI's API and of transformers' chat templates."""

    function: str | _Named | None = None
    args: dict[str, Any] | str | None = None
    timestamp_start: Seconds | None = None

    def __post_init__(self) -> None:
        named = self.function if isinstance(self.function, _Named) else self
        self.name = self.function if isinstance(self.function, str) else named.name
        given = named.arguments if self.args is None else self.args
        self.args = json.loads(given or "{}") if isinstance(given, str) else given or {}
        if not self.name or not isinstance(self.args, dict):
            raise ValueError("a call needs 'function', and an object as 'args'")


class _Result(msgspec.Struct):
    tool_calls: list[_Call] | None = None
    actual_tool_calls: list[_Call] | None = None
    user_speech_end_rel: Seconds | None = None
    audio_agent_speech_start: Seconds | None = None
    input_asr_chunks: list[Any] | None = None
    status: str | None = None
    error: Any = None


class _Reply(msgspec.Struct):
    transcript: str | None = None
    asr_chunks: list[Any] | None = None


def parse_reply(result: Any) -> Track:
    """From an official result, in which an absent transcript is an empty one."""
    reply = checked(result, _Reply, "a Full-Duplex-Bench v3 result")
    if not result:
        return Track()
    return Track(
        words=None if reply.asr_chunks is None else parse_transcript(reply.asr_chunks), text=reply.transcript or ""
    )


def parse_log(value: Any) -> Log:
    result = checked(value, _Result, "a log of tool calls ([{function, args, timestamp_start}])")
    listed = result.tool_calls or result.actual_tool_calls or []
    failure = None
    if result.status not in (None, "completed"):
        failure = f"The run's status is {result.status}" + (f": {str(result.error)[:200]}" if result.error else ".")
    calls = [Call(call.name, call.args, call.timestamp_start) for call in listed]
    request = None if result.input_asr_chunks is None else parse_transcript(result.input_asr_chunks)
    return Log(calls, True, result.user_speech_end_rel, result.audio_agent_speech_start, failure, request)
