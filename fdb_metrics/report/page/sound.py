"""How each lane's audio reaches the page: inside it as MP3, or as a link to its file."""

import base64
import io
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import quote

import soundfile

from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile
from fdb_metrics.backends.recording import RATE, Reading, Recording
from fdb_metrics.backends.threads import run_all, worker_count
from fdb_metrics.core.samples import Lane, Verdict
from fdb_metrics.tasks import TASKS

LONGEST_SECONDS = 1200
COMPRESSION = 0.9


class Sound:
    def __init__(self, systems: Sequence[Sequence[Verdict]], clips: int, beside: Path | None) -> None:
        self._beside = beside
        groups = defaultdict(list)
        for place, verdicts in enumerate(systems):
            for verdict in verdicts:
                if verdict.scene and any(lane.audio for lane in verdict.scene.lanes):
                    groups[place, verdict.group].append(verdict)
        in_turn = zip_longest(*(sorted(verdicts, key=_merit) for verdicts in groups.values()))
        chosen = islice((verdict for verdicts in in_turn for verdict in verdicts if verdict), clips)
        lanes = {_key(lane): lane for verdict in chosen if verdict.scene for lane in verdict.scene.lanes if lane.audio}
        encoded = run_all([partial(_encoded, lane) for lane in lanes.values()], worker_count(), "Encoding", "clip")
        self.embedded = [uri for uri in encoded if uri]
        self._places = {
            key: place for place, key in enumerate(key for key, uri in zip(lanes, encoded, strict=True) if uri)
        }

    def source(self, lane: Lane) -> Any:
        """A place in `embedded`, or a relative URL and the seconds to skip."""
        if _key(lane) in self._places:
            return self._places[_key(lane)]
        if lane.audio is None or lane.audio.member or self._beside is None:
            return None
        return [quote(os.fsencode(Path(os.path.relpath(lane.audio.path, self._beside)).as_posix())), lane.reading[1]]


def _key(lane: Lane) -> object:
    return lane.audio, lane.reading


def _merit(verdict: Verdict) -> list[float]:
    """By each figure that is better one way, in the table's order."""
    measures = [measure for measure in TASKS[verdict.task].measures if measure.better]
    return [(verdict.metrics.get(item.of) or 0) * (1 if item.better == "higher" else -1) for item in measures]


def _encoded(lane: Lane) -> str | None:
    assert lane.audio
    try:
        return _as_mp3(lane.audio, lane.audio.stamp(), Reading(*lane.reading, lane.name == "user", LONGEST_SECONDS))
    except (BadInput, OSError):
        return None


@lru_cache(maxsize=128)  # the app draws the same clips again whenever a threshold moves
def _as_mp3(file: StoredFile, stamp: str, reading: Reading) -> str:
    """Every browser plays it, and it is encoded eight times as fast as Opus."""
    content, samples = io.BytesIO(), Recording(file, reading).clip().clip(-1, 1)
    soundfile.write(content, samples, RATE, format="MP3", compression_level=COMPRESSION, bitrate_mode="VARIABLE")
    return f"data:audio/mpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
