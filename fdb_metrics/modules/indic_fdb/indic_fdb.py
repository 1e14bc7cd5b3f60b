from fdb_metrics.modules import base  # From: fdb-eval

TASKS = ("pausehandling", "turntaking", "backchanneling", "interruptions")


class IndicFdb(base.Metric):
    """Success and timing in the four IndicFDB tasks, per language, from detected speech alone."""

    scope = base.Scope(TASKS, (*base.keys_of(*TASKS), "average_success_rate"), base.citations.INDIC_FDB)
