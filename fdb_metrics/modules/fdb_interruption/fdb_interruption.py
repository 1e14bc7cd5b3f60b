from fdb_metrics.modules import base  # From: fdb-eval


class FdbInterruption(base.Metric):
    """Whether the model answers after the user has interrupted it, and how many seconds later."""

    scope = base.Scope(
        tasks=("user_interruption",),
        keys=(
            "takeover_rate",
            "latency",
            "rating",
            "signed_latency",
            "early_start_rate",
            "interrupted_rate",
            "talked_through_rate",
            "sparse_takeover_rate",
        ),
    )
