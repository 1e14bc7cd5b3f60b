from fdb_metrics.modules import base  # From: fdb-eval


class FdbLatency(base.Metric):
    """Seconds from the end of the user's turn to the model's first word, over its takeovers. Lower is better."""

    scope = base.Scope(
        tasks=("smooth_turn_taking", "user_interruption"),
        keys=("latency", "signed_latency", "early_start_rate"),
    )
