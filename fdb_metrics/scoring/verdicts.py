"""A verdict for every case: listening spread over the cores, then the judge's questions in as few rounds as can be."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from fdb_datasets.errors import BadInput
from fdb_metrics.backends.judges.panel import Panel
from fdb_metrics.backends.listener import Listener, Playback
from fdb_metrics.backends.recording import AmbiguousChannels
from fdb_metrics.backends.threads import run_all, worker_count
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Case, Finding, Played, Prediction, Unscorable, Verdict
from fdb_metrics.core.signature import labels_digest
from fdb_metrics.scoring.examiners import EXAMINERS
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.scoring.proceeding import Proceeding
from fdb_metrics.scoring.scenes import scene_of
from fdb_metrics.tasks import TASKS

WAITING_FOR_GPU = 96  # clips, from which its batches are made


def find_verdicts(
    cases: Sequence[Case],
    variants: Sequence[Options],
    wants: Callable[[str], bool] = lambda key: True,
    stop_on_stereo: bool = False,
    with_scenes: bool = False,
) -> list[list[Verdict]]:
    """One list per variant of the options, in the order of `cases`. The variants differ in their rules alone, and share
    one pass of listening. Only the first may send requests to the judge."""
    options = variants[0]
    panel = Panel(
        options, {rubric for name in {case.reference.task for case in cases} for rubric in TASKS[name].rubrics}
    )
    listener = Listener(options)
    begin = partial(
        _begin,
        variants=variants,
        wants=wants,
        listener=listener,
        stop_on_stereo=stop_on_stereo,
        with_scenes=with_scenes,
    )
    sizes = {index: size for index, case in enumerate(cases) if (size := _audio_size(case)) is not None}
    with_audio = sorted(sizes, key=sizes.__getitem__, reverse=True)  # so that no core ends up alone with a long clip
    if with_audio and options.asr is not None:
        listener.recogniser()  # a mistyped name should stop the run now, not at the first clip that needs it
    jobs = [partial(begin, cases[index]) for index in with_audio]
    heard = dict(zip(with_audio, run_all(jobs, worker_count(), "Listening", "clip", WAITING_FOR_GPU), strict=True))
    begun = [heard[index] if index in heard else begin(case) for index, case in enumerate(cases)]

    digests = [labels_digest(case.reference) for case in cases]
    verdicts = []
    for position in range(len(variants)):
        proceedings = [of_case[position] for of_case in begun]
        _conclude(proceedings, panel, may_ask=position == 0)
        verdicts.append(list(map(Proceeding.verdict, proceedings, (case.reference for case in cases), digests)))
    return verdicts


def _audio_size(case: Case) -> int | None:
    """None if the case has no audio at all."""
    if not isinstance(prediction := case.prediction, Prediction):
        return None
    tracks = (prediction.output, prediction.clean, prediction.examiner, case.reference.user)
    paths = [track.audio.path for track in tracks if track.audio]
    return sum(path.stat().st_size for path in paths if path.exists()) if paths else None


def _begin(
    case: Case,
    variants: Sequence[Options],
    wants: Callable[[str], bool],
    listener: Listener,
    stop_on_stereo: bool,
    with_scenes: bool,
) -> list[Proceeding]:
    reference, prediction = case.reference, case.prediction
    if isinstance(prediction, Unscorable):
        return [Proceeding(Finding({}, prediction.reason, status=prediction.status)) for _ in variants]
    playbacks: dict[object, Playback] = {}
    proceedings = []
    for options in variants:
        try:
            hearing = Hearing(
                reference, prediction, _for_playback(options, prediction.played), wants, listener, playbacks
            )
            proceeding = Proceeding(EXAMINERS[reference.task](hearing), hearing.trail, prediction.played)
            proceeding.advance()
            proceeding.scene = scene_of(hearing) if with_scenes else None
        except BadInput as error:
            if stop_on_stereo and isinstance(error, AmbiguousChannels):
                raise AmbiguousChannels(f"prediction {reference.id!r}: {error}") from error
            proceeding = Proceeding(Finding({}, str(error), status="failed"))
        proceedings.append(proceeding)
    return proceedings


def _for_playback(options: Options, played: Played | None) -> Options:
    """Our own runner has already removed its lead-in."""
    if played is None or not options.lead_in:
        return options
    if played.sources.get("lead_in") != f"{options.lead_in:g}":
        raise BadInput(f"it was played with a lead-in of {played.sources.get('lead_in')} s, which is already removed")
    return replace(options, lead_in=0.0)


def _conclude(proceedings: list[Proceeding], panel: Panel, may_ask: bool) -> None:
    while proceedings := [proceeding for proceeding in proceedings if not isinstance(proceeding.state, Finding)]:
        answers = iter(
            panel.answer([question for proceeding in proceedings for question in proceeding.questions], may_ask)
        )
        for proceeding in proceedings:
            proceeding.advance([next(answers) for _ in proceeding.questions])
