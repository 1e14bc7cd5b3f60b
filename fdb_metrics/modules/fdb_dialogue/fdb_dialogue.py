from fdb_metrics.modules import base  # From: fdb-eval


class FdbDialogue(base.Metric):
    """A judge's scores, from 1 to 5, for the turns and the task of Full-Duplex-Bench v2 conversations."""

    scope = base.Scope(
        tasks=("dialogue",),
        keys=("turn_taking", "instruction_following", "task_score", "closed_rate", "silent_rate"),
        citation=base.citations.FDB_V2,
    )
