"""One sample under one protocol, as the judge's answers come in."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from fdb_metrics.backends.judges.panel import Answer
from fdb_metrics.core import playback
from fdb_metrics.core.questions import Inquiry, Question
from fdb_metrics.core.samples import Finding, Played, Reference, Scene, Verdict
from fdb_metrics.scoring.evidence import Trail


@dataclass
class Proceeding:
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
