"""Everything that an examiner has of one sample under one protocol."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fdb_metrics.backends.listener import SPEECH_THRESHOLD, Listener, Playback
from fdb_metrics.backends.recording import MAX_SECONDS, Reading, Recording
from fdb_metrics.core.options import Options
from fdb_metrics.core.protocols import protocol_for
from fdb_metrics.core.samples import Prediction, Reference, Track
from fdb_metrics.scoring.evidence import Evidence, Trail

SHORT_BY = 0.5


@dataclass
class Hearing:
    reference: Reference
    prediction: Prediction
    options: Options
    wants: Callable[[str], bool]  # whether a figure will be reported, so that nothing else is paid for
    listener: Listener
    playbacks: dict[object, Playback]  # shared with the other protocols' hearings
    trail: Trail = field(default_factory=Trail)
    heard: dict[Track, Evidence] = field(default_factory=dict)

    @property
    def has_judge(self) -> bool:
        return self.options.judge is not None

    def output(
        self,
        track: Track,
        window: float | None = None,
        threshold: float = SPEECH_THRESHOLD,
        max_seconds: int = MAX_SECONDS,
    ) -> Evidence:
        options = self.options
        reading = Reading(
            options.channel if track.channel is None else track.channel, options.lead_in, False, max_seconds
        )
        playback = self._open(track, reading, threshold)
        evidence = Evidence(
            track, playback, protocol_for(options), self.trail, options.lead_in, options.retranscribe, window
        )
        return self._noted(evidence)

    def input(self, track: Track) -> Evidence:
        playback = self._open(track, Reading(mixed=True), SPEECH_THRESHOLD)
        evidence = Evidence(
            track, playback, protocol_for(self.options), self.trail, 0.0, self.options.retranscribe, None, False
        )
        return self._noted(evidence)

    def _noted(self, evidence: Evidence) -> Evidence:
        self.heard.setdefault(evidence.track, evidence)
        return evidence

    def _open(self, track: Track, reading: Reading, threshold: float) -> Playback | None:
        if track.audio is None:
            return None
        key = (track.audio, reading, threshold)
        if key not in self.playbacks:
            self.playbacks[key] = Playback(Recording(track.audio, reading), self.listener, threshold)
        return self.playbacks[key]

    def check_length(self, output: Evidence) -> None:
        needed = max([self.reference.duration or 0.0, *(event.end for event in self.reference.events)])
        if output.duration is not None and output.duration < needed - SHORT_BY:
            self.trail.notes["short_output"] = (
                f"The output lasts {output.duration:.1f} s, the input at least {needed:.1f} s."
            )
