"""A fixed recording, played from start to end: v1.0, v1.5, v3 and IndicFDB."""

import numpy as np

from fdb_datasets import audio
from fdb_datasets.audio import Samples
from fdb_metrics.backends.detector import detect_sound
from fdb_metrics.backends.recording import RATE
from fdb_metrics.core.spans import merged
from fdb_metrics.runs.line import CHUNK_SECONDS, Line
from fdb_metrics.runs.players import Take


def play(line: Line, clip: Samples, rate: int, lead_in: float = 0.0) -> Take:
    """The output is as long as the clip. A chunk has to be heard before it is answered, so unless the agent already
    sees to that, its speech is placed one chunk later."""
    size = getattr(line.agent, "frame_size", None) or round(CHUNK_SECONDS * line.rate)
    heard = np.concatenate([np.zeros(round(lead_in * line.rate), np.float32), audio.resample(clip, rate, line.rate)])
    line.play(np.pad(heard, (0, -len(heard) % size)), size)
    delay = 0 if getattr(line.agent, "is_causal", False) else round(size * line.out_rate / line.rate)
    skipped, length = round(lead_in * line.out_rate), round(len(clip) * line.out_rate / rate)
    spoken = np.pad(line.recording(), (delay, line.out_rate))[skipped : skipped + length]
    take = Take({"audio": (spoken, line.out_rate)}, line.ending())
    take.ending["user"] = [
        [round(time, 2) for time in span] for span in merged(detect_sound(audio.resample(clip, rate, RATE)), 0.25)
    ]
    if line.session.toolbox:
        times = ("timestamp_start", "timestamp_end")
        calls = line.session.calls
        take.fields["tool_calls"] = [call | {key: round(call[key] - lead_in, 3) for key in times} for call in calls]
    return take
