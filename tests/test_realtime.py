"""The realtime client, against a loopback server whose events, both ways, are checked against OpenAI's SDK."""

import base64
import json
import threading
import time
from contextlib import suppress
from pathlib import Path

import agents
import numpy as np
import pytest
import releases
import soundfile
from datasets import load_dataset
from factories import clip
from openai.types.realtime import RealtimeClientEvent, RealtimeServerEvent
from pydantic import TypeAdapter
from pytest import approx
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from fdb_datasets import FdbError
from fdb_metrics import generate

CLIENT, SERVER = TypeAdapter(RealtimeClientEvent), TypeAdapter(RealtimeServerEvent)
PLACE = {"item_id": "item", "response_id": "r", "output_index": 0, "content_index": 0}
KEY = "sk-test-0123456789abcdef"


def speech(seconds):
    pcm = (8000 * np.sin(np.arange(int(seconds * 24000)))).astype("<i2")
    return {"type": "response.output_audio.delta", "delta": base64.b64encode(pcm).decode(), **PLACE}


class Server:
    """`script` maps a number of seconds heard, or a client event's type, to the events to send then."""

    def __init__(self):
        self.script, self.received, self.headers, self.status = {}, [], [], None
        self.open = self.most_open = 0
        self.early = 0.0

    def admit(self, connection, request):
        self.headers.append(request.headers)
        return connection.respond(self.status, KEY) if self.status else None

    def handle(self, socket):
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        script, heard, began = dict(self.script), 0.0, time.monotonic()
        with suppress(ConnectionClosed):
            for event in map(json.loads, socket):
                assert CLIENT.validate_python(event).model_dump(exclude_unset=True) == event
                heard += len(base64.b64decode(event.get("audio", ""))) / 48000
                self.early = max(self.early, heard - (time.monotonic() - began))
                self.received += [] if "audio" in event else [event]
                due = [
                    cue for cue in script if cue == event["type"] or (not isinstance(cue, str) and heard >= cue - 1e-6)
                ]
                ready = [{"type": "session.updated", "session": event["session"]}] if "session" in event else []
                for reply in ready + [reply for cue in due for reply in script.pop(cue)]:
                    socket.send(SERVER.validate_python(reply | {"event_id": "e"}).model_dump_json(exclude_unset=True))
        self.open -= 1

    def sent(self, kind):
        return [event for event in self.received if event["type"] == kind]


@pytest.fixture
def server():
    server = Server()
    with serve(server.handle, "127.0.0.1", 0, process_request=server.admit) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        server.url = f"ws://127.0.0.1:{listening.socket.getsockname()[1]}/v1/realtime?model=m"
        yield server


def sounding(path):
    loud = np.flatnonzero(soundfile.read(path)[0]) / 24000
    return loud[0], loud[-1]


def test_samples_are_paced_in_real_time_and_played_at_once(server):
    server.script = {0.6: [speech(0.5)]}
    outputs = generate(server.url, [{"audio": clip(duration=1.6)}] * 6)
    assert server.most_open == 6 and server.early <= 0
    for output in outputs:
        start, end = sounding(output["audio"])
        assert 0.6 <= start < 1 and end - start == approx(0.5, abs=0.01) and output["playback"]["clock"] == "wall"


def test_barge_in_stops_the_playback_and_tells_the_server(server):
    cut_in = {"type": "input_audio_buffer.speech_started", "audio_start_ms": 900, "item_id": "user"}
    server.script = {0.2: [speech(5)], 1.0: [cut_in, speech(5)]}
    start, end = sounding(generate(server.url, [{"audio": clip(duration=2)}])[0]["audio"])
    (truncation,) = server.sent("conversation.item.truncate")
    assert 1 <= end < 1.4 and truncation["audio_end_ms"] / 1000 == approx(end - start, abs=0.01)


def test_a_tool_call_is_answered_once_and_a_response_is_asked_for(server):
    call = {"name": "track_order", "call_id": "c", "arguments": '{"order_id": "A1"}'}
    server.script = {
        0.4: [
            {"type": "response.function_call_arguments.done", **call, **PLACE},
            {"type": "response.output_item.done", "item": {"type": "function_call", **call}, **PLACE},
            {"type": "response.done", "response": {"status": "completed"}},
        ]
    }
    (output,) = generate(
        server.url, [{"audio": clip(duration=1.2), "expected_tool_calls": []}], config={"voice": "echo"}
    )
    (logged,), (answer,), (update,) = (
        output["tool_calls"],
        server.sent("conversation.item.create"),
        server.sent("session.update"),
    )
    assert (
        logged["args"] == {"order_id": "A1"}
        and 0.4 <= logged["timestamp_start"] < 0.9
        and "Out for delivery" in answer["item"]["output"]
    )
    assert (
        len(update["session"]["tools"]) == 12
        and len(server.sent("response.create")) == 1
        and output["playback"]["unspoken"]
    )


def test_a_server_as_the_examiner_of_a_local_model(server, tmp_path):
    words = {"type": "response.output_audio_transcript.done", "transcript": "The conversation is over.", **PLACE}
    server.script = {"response.create": [speech(0.6), words]}
    rows = load_dataset("fdb", "v2", data_dir=releases.v2(tmp_path, 1), split="correction")
    (output,) = generate(agents.slow({"seconds": 0}), rows, examiner=server.url, pacing="fast")
    session = server.sent("session.update")[0]["session"]
    assert (
        soundfile.info(output["audio"]).duration < 2
        and output["playback"]["clock"] == "wall"
        and "Order a tea" in session["instructions"]
    )
    fast = {"threshold": 0.6, "prefix_padding_ms": 1200, "silence_duration_ms": 600, "interrupt_response": False}
    assert session["audio"]["input"]["turn_detection"] == {"type": "server_vad", **fast}


def test_a_sample_that_falls_behind_is_flagged(server, tmp_path):
    class Sluggish(agents.Echo):
        def feed(self, chunk):
            time.sleep(0.08)
            return chunk

    rows = load_dataset("fdb", "v2", data_dir=releases.v2(tmp_path, 1), split="correction")
    assert generate(server.url, rows, examiner=Sluggish, max_seconds=1)[0]["playback"]["fell_behind"]


def test_keys_go_only_to_their_own_server_and_are_never_stored(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openais-own-key")
    monkeypatch.setenv("FDB_MODEL_API_KEY", KEY)
    server.script = {
        0.1: [{"type": "error", "error": {"type": "server_error", "message": f"Bad {KEY} and query-secret"}}]
    }
    (output,) = generate(server.url + "&key=query-secret", [{"audio": clip(duration=1)}], tmp_path)
    stored = "".join(path.read_text() for path in Path(tmp_path).rglob("*.json*"))
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}" and "server_error" in output["error"]
    assert KEY not in stored and "query-secret" not in stored


def test_a_refused_key_ends_the_run_and_an_overloaded_server_does_not(server):
    rows = [{"audio": clip(duration=1)}] * 2
    server.status = 503
    assert all("HTTP 503" in output["error"] for output in generate(server.url, rows))
    server.status = 401
    with pytest.raises(FdbError, match="FDB_MODEL_API_KEY"):
        generate(server.url, rows)
    with pytest.raises(FdbError, match="OPENAI_API_KEY"):
        generate("realtime:gpt-realtime", rows)
