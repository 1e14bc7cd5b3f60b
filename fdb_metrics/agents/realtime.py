"""Any server that speaks the OpenAI Realtime protocol over a WebSocket, played to in real time."""

import base64
import json
import os
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

import msgspec
import numpy as np

from fdb_datasets.audio import Samples
from fdb_datasets.errors import FdbError, Unavailable
from fdb_metrics.agents.frames import Queue
from fdb_metrics.agents.session import Session
from fdb_metrics.core.naming import without_secrets

RATE = 24000  # the protocol's only PCM rate
CONCURRENCY = 8
OPENAI_HOST, OWN_KEY = "api.openai.com", "FDB_MODEL_API_KEY"
SETUP_SECONDS = 2.0
MAX_EVENT_MB = 16
_OUR_TRUNCATION = "fdb_truncation"
_HARMLESS_ERRORS = ("conversation_already_has_active_response", "response_cancel_not_active")
_FATAL_ERRORS = ("invalid_api_key", "insufficient_quota", "model_not_found")


class RealtimeConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    instructions: str | None = None
    voice: str | None = None
    turn_detection: dict[str, Any] | None = None
    session: dict[str, Any] = {}


@dataclass(frozen=True)
class Server:
    label: str  # without whatever secrets the URL holds
    url: str = field(repr=False)
    key_variable: str

    @classmethod
    def named(cls, name: str) -> "Server":
        """A ws:// or wss:// URL, or `realtime:MODEL` for OpenAI's."""
        model = name.removeprefix("realtime:")
        url = name if model == name else f"wss://{OPENAI_HOST}/v1/realtime?model={quote(model)}"
        parts = urlsplit(url)
        is_openai = (parts.scheme, parts.hostname) == ("wss", OPENAI_HOST)
        if is_openai and not os.environ.get("OPENAI_API_KEY"):
            raise FdbError("OpenAI's realtime server needs a key in OPENAI_API_KEY.")
        label = "/".join([parts.netloc.rpartition("@")[2], *parse_qs(parts.query).get("model", [])])
        return cls(f"realtime:{label}", url, "OPENAI_API_KEY" if is_openai else OWN_KEY)

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    def without_secrets(self, text: str) -> str:
        parts = urlsplit(self.url)
        values = [value for name, values in parse_qs(parts.query).items() if name != "model" for value in values]
        return without_secrets(text, (self.key, parts.password, *values))


class RealtimeAgent:
    sr = out_sr = RATE
    frame_size = RATE // 25
    is_causal, clock = True, "wall"

    def __init__(self, server: Server, config: RealtimeConfig) -> None:
        self._server, self._config, self._open = server, config, ExitStack()
        self._began: float | None = None
        self._played = 0  # samples
        self._speech = Queue()
        self._item: tuple[str, int] | None = None  # the reply being played, and the sample at which it began
        self._cut_items: set[str] = set()
        self._answered_calls: set[str] = set()
        self._owes_response = self.is_preparing = False
        self._saying = self.transcript = ""
        self.lag = 0.0

    def start(self, session: Session) -> None:
        from websockets.exceptions import InvalidStatus, WebSocketException
        from websockets.sync.client import connect

        self._session, server = session, self._server
        headers = {"Authorization": f"Bearer {server.key}"} if server.key else {}
        try:
            self._socket = self._open.enter_context(
                connect(
                    server.url,
                    additional_headers=headers,
                    max_size=MAX_EVENT_MB << 20,
                    max_queue=None,
                    compression=None,
                    close_timeout=1,
                )
            )
        except InvalidStatus as error:
            status = error.response.status_code
            kind = Unavailable if status in (401, 403, 404) else ConnectionError
            raise kind(f"{server.label} answered HTTP {status}. Its key is read from {server.key_variable}.") from None
        except (OSError, WebSocketException) as error:
            raise ConnectionError(server.without_secrets(f"{server.label} could not be reached: {error}")) from None
        self._send("session.update", session=self._settings())
        deadline = time.monotonic() + SETUP_SECONDS  # so that setting up is not taken for latency
        while (event := self._receive(deadline)) and event.get("type") != "session.updated":
            self._handle(event, 0)

    def close(self) -> None:
        self._open.close()

    def _settings(self) -> dict[str, Any]:
        config, session, pcm = self._config, self._session, {"type": "audio/pcm", "rate": RATE}
        detection = config.turn_detection or {"type": "server_vad"}
        if rules := session.endpointing:
            detection = {
                "type": "server_vad",
                "threshold": rules.threshold,
                "prefix_padding_ms": round(rules.prefix * 1000),
                "silence_duration_ms": round(rules.silence * 1000),
                "interrupt_response": rules.barge_in is not None,
            }
        self._gives_way = detection.get("interrupt_response", True)
        output = {"format": pcm} | ({"voice": config.voice} if config.voice else {})
        settings = {
            "type": "realtime",
            "audio": {"input": {"format": pcm, "turn_detection": detection}, "output": output},
        }
        optional = {
            "instructions": "\n\n".join(filter(None, (config.instructions, session.instructions))),
            "tools": [{"type": "function", **tool["function"]} for tool in session.tools],
        }
        return settings | {key: value for key, value in optional.items() if value} | config.session

    def feed(self, chunk: Samples) -> Samples:
        """A chunk is sent once it would have been spoken. Speech is placed where it arrived, or after the queue."""
        if self._began is None:
            self._began = time.monotonic()
            if self._session.speaks_first:
                self._send("response.create")
        due = self._began + (self._played + len(chunk)) / RATE
        while event := self._receive(due):
            arrived = round((time.monotonic() - self._began) * RATE) - self._played
            self._handle(event, min(max(arrived, 0), len(chunk)))
        pcm = (np.clip(chunk, -1, 1) * 32767).round().astype("<i2")
        self._send("input_audio_buffer.append", audio=base64.b64encode(pcm.tobytes()).decode())
        self.lag = max(self.lag, time.monotonic() - due)
        self._played += len(chunk)
        spoken = self._speech.take(len(chunk))
        if self._saying and not self._speech:
            self.transcript, self._saying = f"{self.transcript} {self._saying}".strip(), ""
        return spoken

    def _send(self, kind: str, **fields: Any) -> None:
        self._socket.send(json.dumps({"type": kind, **fields}))

    def _receive(self, deadline: float) -> dict[str, Any] | None:
        with suppress(TimeoutError):
            return json.loads(self._socket.recv(max(0.0, deadline - time.monotonic())))
        return None

    def _handle(self, event: dict[str, Any], offset: int) -> None:
        """`offset` is how far into the current chunk the event came. Some servers keep the beta's event names."""
        match event.get("type"):
            case "response.output_audio.delta" | "response.audio.delta":
                self._queue(event.get("item_id", ""), base64.b64decode(event["delta"]), offset)
            case "response.output_audio_transcript.done" | "response.audio_transcript.done":
                self._saying += "" if event.get("item_id") in self._cut_items else f" {event['transcript']}"
            case "input_audio_buffer.speech_started" if self._gives_way:
                self._give_way(offset)
            case "response.created":
                self.is_preparing = True
            case "response.function_call_arguments.done" if "name" in event:
                self._call(event)
            case "response.output_item.done" if event["item"].get("type") == "function_call":
                if event["item"].get("status") != "incomplete":
                    self._call(event["item"])
            case "response.done":
                self._finish(event.get("response") or {})
            case "error":
                self._fail(event.get("error") or {})

    def _queue(self, item: str, pcm: bytes, offset: int) -> None:
        if item in self._cut_items:  # it was already on its way when the user cut in
            return
        self._speech.add(np.zeros(max(0, offset - len(self._speech)), np.float32))
        if self._item is None or self._item[0] != item:
            self._item = (item, self._played + len(self._speech))
        self._speech.add(np.frombuffer(pcm, "<i2") / np.float32(32768))
        self.is_preparing = False

    def _give_way(self, offset: int) -> None:
        """Over a WebSocket it is the client that stops playing, and tells the server how much was heard."""
        if self._item and len(self._speech) > offset:
            item, began = self._item
            self._speech.keep_first(offset)
            self._saying = ""
            if item:
                self._cut_items.add(item)
                heard = max(0, self._played + offset - began) * 1000 // RATE
                self._send(
                    "conversation.item.truncate",
                    event_id=_OUR_TRUNCATION,
                    item_id=item,
                    content_index=0,
                    audio_end_ms=heard,
                )

    def _call(self, call: dict[str, Any]) -> None:
        if call["call_id"] not in self._answered_calls:
            self._answered_calls.add(call["call_id"])
            result = json.dumps(self._session.call_tool(call["name"], call.get("arguments", "")))
            self._send(
                "conversation.item.create",
                item={"type": "function_call_output", "call_id": call["call_id"], "output": result},
            )
            self._owes_response = True

    def _finish(self, response: dict[str, Any]) -> None:
        if response.get("status") == "failed":
            self._fail((response.get("status_details") or {}).get("error") or {})
        self.is_preparing = self._owes_response and response.get("status") != "cancelled"
        self._owes_response = False
        if self.is_preparing:
            self._send("response.create")

    def _fail(self, error: dict[str, Any]) -> None:
        code = error.get("code") or error.get("type")
        if code in _FATAL_ERRORS:  # its message may quote part of the key
            raise Unavailable(
                f"{self._server.label} refused: {code}. Its key is read from {self._server.key_variable}."
            )
        if code not in _HARMLESS_ERRORS and error.get("event_id") != _OUR_TRUNCATION:
            raise ConnectionError(self._server.without_secrets(f"the server reported {code}: {error.get('message')}"))
