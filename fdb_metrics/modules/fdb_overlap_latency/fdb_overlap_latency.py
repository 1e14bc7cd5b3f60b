from fdb_metrics.modules import base  # From: fdb-eval


class FdbOverlapLatency(base.Metric):
    """Seconds from the start of an overlap until the model falls silent, and from its end until the model speaks."""

    scope = base.Scope(
        tasks=("overlap",),
        keys=(
            "stop_latency",
            "response_latency",
            "speaking_rate",
            "talked_through_rate",
            "never_stopped_rate",
            "signed_response_latency",
            "early_start_rate",
        ),
        citation=base.citations.FDB_V1_5,
    )
