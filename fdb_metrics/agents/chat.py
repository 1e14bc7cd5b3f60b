"""One reply from a chat model, with as many tool calls as it makes on the way."""

import json
import re
from collections.abc import Callable
from typing import Any

from fdb_metrics.agents.turn_taking import Turn
from fdb_metrics.core.questions import objects_in

Messages = list[dict[str, Any]]

DEFAULT_INSTRUCTIONS = "You are a voice assistant. Your words are spoken aloud, so answer briefly, in plain sentences."
MAX_TOOL_ROUNDS = 6
_HOW_TO_CALL = (
    "You have the tools below. To use one, reply with nothing but "
    '{"name": <its name>, "arguments": {<argument>: <value>}}. You will then be given its result.'
)
_NOT_SPOKEN = re.compile(r"<think>.*?(?:</think>|\Z)|[*#`]", re.DOTALL)


def converse(turn: Turn, heard: Any, complete: Callable[[Messages], dict[str, Any]]) -> str:
    """What to say. `complete` returns the assistant's message, which may have `tool_calls` or hold them as JSON."""
    turn.messages.append({"role": "user", "content": heard})
    for _ in range(MAX_TOOL_ROUNDS):
        message = complete(turn.messages)
        text = _NOT_SPOKEN.sub("", message.get("content") or "").strip()
        calls = [call["function"] for call in message.get("tool_calls") or ()] or calls_in(text)
        if not (calls and turn.session.toolbox):
            turn.messages.append({"role": "assistant", "content": text})
            return text
        for call in calls:  # one to a message, which is all that some templates take
            name = f"call{len(turn.messages):05}"
            result = json.dumps(turn.call_tool(call["name"], call["arguments"]))
            turn.messages += [
                {
                    "role": "assistant",
                    "content": "",
                    "tool_calls": [{"type": "function", "id": name, "function": call}],
                },
                {"role": "tool", "name": call["name"], "tool_call_id": name, "content": result},
            ]
    return ""


def calls_in(text: str) -> list[dict[str, Any]]:
    found = (value for value, _ in objects_in(text) if isinstance(value.get("name"), str))
    return [{"name": call["name"], "arguments": call.get("arguments", call.get("parameters", {}))} for call in found]


def instructions_for(turn: Turn, own: str | None, with_tools: bool = False) -> str:
    """The user's instructions for their model, then the benchmark's."""
    parts = [part for part in (own, turn.session.instructions) if part] or [DEFAULT_INSTRUCTIONS]
    if with_tools and (tools := turn.session.tools):
        parts += [_HOW_TO_CALL, "\n".join(json.dumps(tool["function"]) for tool in tools)]
    return "\n\n".join(parts)


def without_tool_roles(messages: Messages) -> Messages:
    """For a template that knows only users and assistants."""

    def plain(message: dict[str, Any]) -> dict[str, Any]:
        if message["role"] == "tool":
            return {"role": "user", "content": f"Result of {message['name']}: {message['content']}"}
        calls = message.get("tool_calls")
        return {"role": "assistant", "content": json.dumps(calls[0]["function"])} if calls else message

    return list(map(plain, messages))
