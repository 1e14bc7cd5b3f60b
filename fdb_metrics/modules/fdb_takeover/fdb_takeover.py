from fdb_metrics.modules import base  # From: fdb-eval


class FdbTakeover(base.Metric):
    """The share of Full-Duplex-Bench v1 clips in which the model takes the turn, from 0 to 1.

    Lower is better for pause handling and backchannelling, higher for turn-taking and interruption.
    """

    scope = base.Scope(
        tasks=("pause_handling", "smooth_turn_taking", "backchannel", "user_interruption"),
        keys=("takeover_rate", "speech_in_pause_rate", "sparse_takeover_rate"),
    )
