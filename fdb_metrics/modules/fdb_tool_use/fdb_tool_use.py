from fdb_metrics.modules import base  # From: fdb-eval


class FdbToolUse(base.Metric):
    """Whether a system calls the right tools for the spoken requests of Full-Duplex-Bench v3, and how soon."""

    scope = base.Scope(tasks=("tool_use",), keys=base.keys_of("tool_use"), citation=base.citations.FDB_V3)
