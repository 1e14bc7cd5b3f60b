"""A verdict for every case: listening spread over the cores, then the judge's questions in as few rounds as can be."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from fdb_datasets.errors import BadInput
from fdb_metrics.backends.judges.panel import Answer, Panel
from fdb_metrics.backends.listener import Listener, Playback
from fdb_metrics.backends.recording import AmbiguousChannels
from fdb_metrics.backends.threads import run_all, worker_count
from fdb_metrics.core import playback
from fdb_metrics.core.options import Options
from fdb_metrics.core.questions import Inquiry, Question
from fdb_metrics.core.samples import Case, Finding, Played, Prediction, Reference, Scene, Unscorable, Verdict
from fdb_metrics.core.signature import labels_digest
from fdb_metrics.scoring.evidence import Trail
from fdb_metrics.scoring.examiners import EXAMINERS
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.scoring.scenes import scene_of
from fdb_metrics.tasks import TASKS

WAITING_FOR_GPU = 96  # clips, from which its batches are made


@dataclass
class _Proceeding:
    """One sample under one protocol, on its way to a finding."""

    state: Finding | Inquiry
    trail: Trail = field(default_factory=Trail)
    played: Played | None = None
    scene: Scene | None = None
    rulings: defaultdict[str, list[str | None]] = field(default_factory=lambda: defaultdict(list))
    questions: list[Question] = field(default_factory=list)
    labelled: set[str] = field(default_factory=set)
    answered: set[str] = field(default_factory=set)
    unanswered: dict[str, str] = field(default_factory=dict)

    def advance(self, answers: list[Answer] | None = None) -> None:
        for question, answer in zip(self.questions, answers or (), strict=True):
            self.rulings[question.rubric].append(_category(answer.verdict))
            if answer.problem:
                self.unanswered[question.rubric] = answer.problem
            else:
                self.answered.add(question.rubric)
            if question.label is not None:
                self.labelled.add(question.rubric)
            for kind, name in answer.sources.items():
                self.trail.sources[kind].add(name)
        if not isinstance(self.state, Finding):
            verdicts: Any = None if answers is None else [answer.verdict for answer in answers]
            try:
                self.questions = self.state.send(verdicts)
            except StopIteration as finished:
                self.state, self.questions = finished.value, []

    def verdict(self, reference: Reference, digest: str) -> Verdict:
        finding, notes = self.state, self.trail.notes
        assert isinstance(finding, Finding)
        if self.played and finding.status != "failed":
            finding = finding.joined(playback.finding_of(self.played))
            for kind, name in {**self.played.sources, "clock": self.played.clock}.items():
                self.trail.sources[kind].add(name)
        if reference.pacing:
            self.trail.sources["pacing"].add(reference.pacing)
        return Verdict(
            reference.id,
            reference.group,
            reference.task,
            finding.status,
            " ".join([finding.reason, *notes.values()]).strip(),
            finding.metrics,
            (*notes, *finding.flags),
            finding.details,
            reference.cluster,
            reference.facets,
            reference.items,
            tuple(sorted(self.labelled)),
            tuple(sorted(self.answered)),
            self.unanswered,
            digest,
            {kind: tuple(sorted(names)) for kind, names in self.trail.sources.items()},
            reference.seed,
            {rubric: tuple(found) for rubric, found in self.rulings.items() if rubric in self.answered},
            self.scene,
        )


def _category(verdict: Any) -> str | None:
    """What two judges can agree on: of v2's scores that of the task, and of v3's key information the filler."""
    simple = getattr(verdict, "task_score", verdict[0] if isinstance(verdict, tuple) else verdict)
    return None if simple is None else str(simple)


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
        verdicts.append(list(map(_Proceeding.verdict, proceedings, (case.reference for case in cases), digests)))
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
) -> list[_Proceeding]:
    reference, prediction = case.reference, case.prediction
    if isinstance(prediction, Unscorable):
        return [_Proceeding(Finding({}, prediction.reason, status=prediction.status)) for _ in variants]
    playbacks: dict[object, Playback] = {}
    proceedings = []
    for options in variants:
        try:
            hearing = Hearing(
                reference, prediction, _for_playback(options, prediction.played), wants, listener, playbacks
            )
            proceeding = _Proceeding(EXAMINERS[reference.task](hearing), hearing.trail, prediction.played)
            proceeding.advance()
            proceeding.scene = scene_of(hearing) if with_scenes else None
        except BadInput as error:
            if stop_on_stereo and isinstance(error, AmbiguousChannels):
                raise AmbiguousChannels(f"prediction {reference.id!r}: {error}") from error
            proceeding = _Proceeding(Finding({}, str(error), status="failed"))
        proceedings.append(proceeding)
    return proceedings


def _for_playback(options: Options, played: Played | None) -> Options:
    """Our own runner has already removed its lead-in."""
    if played is None or not options.lead_in:
        return options
    if played.sources.get("lead_in") != f"{options.lead_in:g}":
        raise BadInput(f"it was played with a lead-in of {played.sources.get('lead_in')} s, which is already removed")
    return replace(options, lead_in=0.0)


def _conclude(proceedings: list[_Proceeding], panel: Panel, may_ask: bool) -> None:
    while proceedings := [proceeding for proceeding in proceedings if not isinstance(proceeding.state, Finding)]:
        answers = iter(
            panel.answer([question for proceeding in proceedings for question in proceeding.questions], may_ask)
        )
        for proceeding in proceedings:
            proceeding.advance([next(answers) for _ in proceeding.questions])
