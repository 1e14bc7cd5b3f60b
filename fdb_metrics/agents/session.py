"""All that an agent is told besides the audio. It holds nothing of the sample's labels."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

Clock = Literal["audio", "measured", "wall"]


class Endpointing(msgspec.Struct, frozen=True, kw_only=True):
    """When a turn-based system takes the user to have finished, and when it gives way."""

    silence: Annotated[float, Meta(gt=0, le=10)] = 0.7
    barge_in: Annotated[float, Meta(gt=0, le=60)] | None = 0.3  # seconds of speech; None: it cannot be interrupted
    threshold: Annotated[float, Meta(gt=0.15, lt=1)] = 0.5
    prefix: Annotated[float, Meta(ge=0, le=10)] = 0.3  # kept from before the speech

    def __str__(self) -> str:
        return ",".join(f"{name}={getattr(self, name)}" for name in Endpointing.__struct_fields__)


class Tool(msgspec.Struct):
    """Its fields are its arguments, and its docstring is its description."""

    def run(self) -> dict[str, Any]:
        raise NotImplementedError


@dataclass
class Session:
    seed: int = 0
    clock: Clock = "measured"  # for a turn-based system
    instructions: str | None = None
    toolbox: Mapping[str, type[Tool]] = field(default_factory=dict)
    speaks_first: bool = False
    endpointing: Endpointing | None = None  # an examiner's, which replaces its own
    now: float = 0.0  # seconds of input played so far
    calls: list[dict[str, Any]] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    @property
    def tools(self) -> list[dict[str, Any]]:
        """As chat templates and OpenAI's API take them."""
        tools = []
        for name, tool in self.toolbox.items():
            schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
            parameters = {key: schema[key] for key in ("type", "properties", "required")}
            function = {"name": name, "description": schema["description"], "parameters": parameters}
            tools.append({"type": "function", "function": function})
        return tools

    def call_tool(self, name: str, arguments: Any, delay: float = 0.0) -> dict[str, Any]:
        """The tool's reply. As in the benchmark, defaults are logged as if passed, and a rejected call is not."""
        if name not in self.toolbox:
            return {"status": "error", "error": f"There is no tool {name!r}."}
        try:
            given = msgspec.json.decode(arguments or "{}") if isinstance(arguments, str) else arguments
            call = msgspec.convert(given, self.toolbox[name], strict=False)
            args = msgspec.json.decode(msgspec.json.encode(call))
        except (msgspec.MsgspecError, UnicodeError) as error:
            return {"status": "error", "error": str(error)}
        time = round(self.now + delay, 3)
        with self._lock:
            self.calls.append({"function": name, "args": args, "timestamp_start": time, "timestamp_end": time})
        return {"status": "success", **call.run()}

    def withdraw_future_calls(self) -> None:
        """Those that a model was still working towards when it was cut off."""
        with self._lock:
            self.calls[:] = [call for call in self.calls if call["timestamp_start"] <= round(self.now, 3)]
