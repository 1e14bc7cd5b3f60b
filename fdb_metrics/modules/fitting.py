"""Checking that a prediction has what its reference's task needs."""

from dataclasses import replace

from fdb_datasets import catalog, indic, mpe, tool_use
from fdb_datasets.errors import BadInput
from fdb_datasets.values import checked
from fdb_metrics.core.samples import Case, Prediction, Reference, Unscorable
from fdb_metrics.modules.scope import Scope
from fdb_metrics.tasks import CLIP_TASKS
from fdb_metrics.tasks.mpe.timeline import Timeline, parse_labels
from fdb_metrics.tasks.tool_use.log import Log


def fitted(reference: Reference, prediction: Prediction | Unscorable, scope: Scope) -> Case:
    if reference.task == mpe.TASK and not reference.group:
        timeline = prediction.record if isinstance(prediction, Prediction) else None
        reference = replace(reference, group=getattr(timeline, "addressing", None) or mpe.TASK)
    if isinstance(prediction, Unscorable):
        return Case(reference, prediction)
    if reference.task == mpe.TASK:
        if not isinstance(prediction.record, Timeline):
            raise BadInput("Duplex-MPE needs a 'timeline': the scenario's record in report.json")
        reference = replace(reference, cluster=reference.cluster or prediction.record.pair_id)
        prediction = replace(prediction, labels=parse_labels(prediction.labels))
    elif reference.task == tool_use.TASK:
        log = prediction.record if isinstance(prediction.record, Log) else Log(has_calls=False)
        prediction = replace(prediction, record=log, labels=checked(prediction.labels, dict | None, "a dict of labels"))
    elif isinstance(prediction.record, Timeline | Log):
        raise BadInput(f"a 'timeline' or 'tool_calls' has no meaning for a {reference.task} reference")
    elif not prediction.output.audio:
        _check_without_audio(prediction, reference, scope)
    return Case(replace(reference, pacing=prediction.pacing or reference.pacing), prediction)


def _check_without_audio(prediction: Prediction, reference: Reference, scope: Scope) -> None:
    output, task = prediction.output, reference.task
    if task in CLIP_TASKS:
        if output.words is None and (output.speech or output.speech is None):
            raise BadInput("it needs 'audio' or a word-timed transcript, because takeovers depend on words")
        if CLIP_TASKS[task].needs_speech and output.speech is None:
            raise BadInput("the backchannel task needs 'audio', or 'speech' and 'duration' beside the transcript")
        if scope.reports("frequency") and output.duration is None:
            raise BadInput("frequency and JSD need the output's 'duration' when there is no 'audio'")
    elif output.speech is None and (task in indic.SIZES or scope.reports("stop_latency")):
        raise BadInput("it needs 'audio' or 'speech', because this metric is timed by the speech detector")
    elif task == catalog.OVERLAP and scope.prosody and output.words is None:
        raise BadInput("prosody needs 'audio', or at least a word-timed transcript")
