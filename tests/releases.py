"""Miniature releases, with the quirks of the real ones."""

import io

import numpy as np
import soundfile
from factories import said, write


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
