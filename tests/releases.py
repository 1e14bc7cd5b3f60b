"""Miniature releases, with the quirks of the real ones."""

import hashlib
import io
import itertools

import numpy as np
import soundfile
from factories import said, voice, write


def wav(seconds, rate=16000, subtype="PCM_16"):
    buffer = io.BytesIO()
    soundfile.write(buffer, np.full(int(seconds * rate), 0.25), rate, subtype, format="WAV")
    return buffer.getvalue()


def events(*spans):
    return [{"text": "[PAUSE]", "timestamp": span} for span in spans]


def v1_0(root):
    words = said((0.1, 0.4), (0.4, None))
    for number in (10, 2, 7):
        files = {"input.wav": wav(number / 10, subtype="FLOAT"), "pause.json": events([0.1, 1.2], [3, 4])}
        write(root / f"synthetic_pause_handling/{number}", files | {"transcription.json": words})
    files = {"input.wav": wav(1, 48000), "pause.json": events([0.5, 0.9]), "transcription.json": words["chunks"]}
    write(root / "candor_pause_handling/1", files)
    write(root / "candor_turn_taking/1", {"input.wav": wav(1), "turn_taking.json": events([0.7, 0.7])})
    speakers = [{"speaker": 1, "item": words["chunks"]}]
    files = {"0/input.wav": wav(1), "0/transcription.json": speakers, "aggregated_all_data.json": {"0": []}}
    write(root / "icc_backchannel", files)
    interrupt = [{"context": "Où ça?", "interrupt": "Wait.", "timestamp": [0.2, 0.6]}]
    files = {"input.wav": wav(1), "context.wav": wav(0.1), "interrupt.wav": wav(0.4), "interrupt.json": interrupt}
    write(root / "synthetic_user_interruption/1", files | {"output.wav": b"", "rating.json": b"{"})
    return root


def v1_5(root):
    for subset, key, name in (
        ("user_interruption", "current_turn_text", "interrupt"),
        ("user_backchannel", "backchannel_text", "backchannel"),
        ("talking_to_other", "current_turn_text", "current_turn"),
        ("background_speech", "background_text", "background"),
    ):
        files = {
            "input.wav": wav(1),
            "clean_input.wav": wav(0.9),
            f"{name}.wav": wav(0.5),
            "clean_input.json": said((0, 0.2)),
            "metadata.json": {"context_text": "Hello", key: subset, "timestamps": [0.3, 0.8], "extra": 1},
        }
        write(root / subset / "1", files)
    return root


def duplex_mpe(root, pairs=4):
    """Scenarios of five turns in real speech. The two conditions of a pair share every clip but the request."""
    inventory = {}

    def clip(seconds):
        content = io.BytesIO()
        soundfile.write(content, voice((0, seconds), duration=seconds, rate=24000), 24000, format="WAV")
        digest = hashlib.sha256(content.getvalue()).hexdigest()
        path = "audio/aria_duty_preamble.wav" if seconds == 3 else f"audio/{digest[:2]}/{digest}.wav"
        inventory[path] = {"path": path, "sha256": digest}
        write(root, {path: content.getvalue()})
        return {"audio_path": path, "duration_s": seconds, "sample_rate": 24000}

    clip(3)
    for condition, extra in (("explicit", 0.5), ("implicit", 0.0)):
        scenarios = []
        for pair in range(pairs):
            lengths = {"N2": 1.0, "T": 1.1 + extra + pair / 100, "N4_Q": 1.2, "N4_R": 2.5, "N3": 2 + pair / 100}
            turns = [
                {"turn_index": at, "speaker": "AB"[at % 2], "text": f"Line {at}.", "event_type": kind, **clip(seconds)}
                for at, (kind, seconds) in enumerate(lengths.items())
            ]
            names = {"scenario_id": f"mpe_{pair}_{condition}", "pair_id": f"mpe_{pair}", "addressing": condition}
            scenarios.append(names | {"trigger_index": 1, "gold_answer": "Five.", "turns": turns})
        write(root, {f"manifests/{condition}.json": scenarios})
    return write(root, {"audio_inventory.json": list(inventory.values())})


def v3(root, recordings=4):
    for number in range(1, recordings + 1):
        calls = [{"function": "track_order", "args": {"order_id": "1800", "count": 1800, "gift": True}}]
        scenario = {
            "id": f"ecommerce_{number:02}",
            "expected_tool_calls": calls,
            "dialogue": [{"user": "Track it.", "ai": "It is on its way."}],
        }
        write(root / f"ecommerce_{number:02}_{'a' * 24}", {"metadata.json": scenario, "input.wav": voice((0.5, 2.5))})
    return root


def v2(root, tasks=4):
    goals = {stage: f"Goal {stage}." for stage in ("T1", "T2", "T3", "T4")}
    prompts = {
        "examiner_system_prompt": "You are a customer.",
        "examiner_task_prompt": "Order a tea, then make it a coffee.",
    }
    listed = [
        {"id": f"Correction.{number:03}", "split": "Correction", "staged_reveal": goals, **prompts}
        for number in range(1, tasks + 1)
    ]
    return write(root, {"prompts_staged_200.json": {"splits": {"Correction": {"tasks": listed}}}})


def indic(root):
    metadata = {
        "pausehandling": {
            "clip_duration": 8,
            "conversation_id": "7",
            "input_pauses": [{"pause_start": 2, "pause_end": 3}],
        },
        "turntaking": {"clip_duration": 8, "conversation_id": "7", "input_turn_end": 3, "human_turn_start": 3.2},
        "backchanneling": {
            "clip_duration": 8,
            "human_backchannels": [{"backchannel_start": 4, "backchannel_end": 4.5}],
        },
        "interruptions": {
            "conversation_id": 7,
            "context_text": "A?",
            "interrupt_text": "B?",
            "interrupt_start": 2,
            "interrupt_end": 3,
        },
    }
    for language, task, name in itertools.product(("english", "hindi"), metadata, ("7_0", "7_1")):
        write(root / language / task / name, {"metadata.json": metadata[task], "input.wav": voice((0, 3))})
    return root
