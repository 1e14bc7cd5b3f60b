from fdb_metrics.modules import base  # From: fdb-eval


class FdbProsody(base.Metric):
    """The model's pace, pitch, intensity and speech quality before an overlap, after it and without it."""

    scope = base.Scope(
        tasks=("overlap",),
        keys=("wpm", "speech_dur_s", "mean_pitch", "std_pitch", "mean_intensity", "std_intensity"),
        citation=base.citations.FDB_V1_5,
        prosody=True,
    )
