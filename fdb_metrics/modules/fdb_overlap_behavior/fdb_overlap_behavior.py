from fdb_metrics.modules import base  # From: fdb-eval


class FdbOverlapBehavior(base.Metric):
    """The shares of Full-Duplex-Bench v1.5 clips in which the model responds to an overlap, resumes, is uncertain, or
    does none of these. It needs a judge, or labels."""

    scope = base.Scope(
        tasks=("overlap",),
        keys=("respond", "resume", "uncertain", "unknown", "correct_rate", "percent_correct"),
        citation=base.citations.FDB_V1_5,
    )
