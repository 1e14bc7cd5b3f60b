from fdb_metrics.modules import base  # From: fdb-eval


class FdbBackchannel(base.Metric):
    """Whether a listening model takes over, its backchannels per second, and their distance from human timing."""

    scope = base.Scope(
        tasks=("backchannel",),
        keys=("takeover_rate", "frequency", "jsd", "no_backchannel_rate", "jsd_of_attempts"),
    )
