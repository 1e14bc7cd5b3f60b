from fdb_metrics.modules import base  # From: fdb-eval


class DuplexMpe(base.Metric):
    """Whether an assistant among several people answers, keeps quiet and stops when it should, per condition."""

    scope = base.Scope(tasks=("multi_party",), keys=base.keys_of("multi_party"), citation=base.citations.DUPLEX_MPE)
