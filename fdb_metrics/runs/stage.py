"""Playing a batch of jobs to fresh agents."""

import random
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from propcache import cached_property

from fdb_datasets import dialogue, mpe, tool_use
from fdb_datasets.audio import Samples
from fdb_datasets.errors import FdbError, Unavailable
from fdb_metrics.agents import Agent, System
from fdb_metrics.agents.choice import system_for
from fdb_metrics.agents.session import Clock, Session
from fdb_metrics.backends.asr.recogniser import recogniser_for
from fdb_metrics.core.options import Options
from fdb_metrics.core.words import spoken_text
from fdb_metrics.runs.jobs import Job
from fdb_metrics.runs.line import Line
from fdb_metrics.runs.players import Take, clips, conversation, mock_tools, multi_party
from fdb_metrics.runs.settings import Settings
from fdb_metrics.tasks.mpe.windows import PROTOCOLS

Outcome = Take | str  # a string says why the sample failed


class Stage:
    def __init__(self, model: Any, settings: Settings) -> None:
        self.settings, self.stop = settings, threading.Event()
        # A conversation has an examiner of its own, so it cannot share a batch.
        alone = replace(settings.equipment, batch_size=1)
        self.examiner = (
            None if settings.examiner is None else system_for(settings.examiner, settings.examiner_config, alone)
        )
        self.system = system_for(model, settings.config, settings.equipment)
        if self.examiner and self.system.batch_size > 1:
            self.system = system_for(model, settings.config, alone)
        self.workers = self.system.workers if self.examiner is None or _is_live(self.examiner) else 1

    @cached_property
    def _makers(self) -> list[Callable[[int], list[Agent]]]:
        _seed_everything(self.settings.seed)
        return [system.load() for system in (self.system, self.examiner) if system]

    def check(self, job: Job) -> None:
        """What is wrong here is wrong for every sample, so it ends the run."""
        if job.task == dialogue.TASK and self.examiner is None:
            raise FdbError("v2 is a live conversation, so it needs an examiner: --examiner, or examiner= in Python.")
        if job.task in (dialogue.TASK, mpe.TASK) and self.settings.lead_in:
            raise FdbError("A lead-in applies only to benchmarks of fixed clips.")
        _ = self._makers

    def sources(self, job: Job) -> dict[str, str]:
        """The parts that the signature gets."""
        settings = self.settings
        sources = {
            **self.system.description,
            "seed": str(settings.seed + job.repeat),
            "lead_in": f"{settings.lead_in:g}",
        }
        if job.task == dialogue.TASK and self.examiner:
            sources["examiner"] = f"{self.examiner.description['model']}/{settings.max_seconds:g}s"
        return sources | ({"playback": settings.protocol} if job.task == mpe.TASK else {})

    def play(self, jobs: Sequence[Job]) -> list[Outcome]:
        """A v1.5 sample is played again without its overlap, from the same seed."""
        outcomes = self._side_by_side(jobs, "audio")
        paired = [at for at, job in enumerate(jobs) if "clean" in job.inputs and isinstance(outcomes[at], Take)]
        for at, clean in zip(paired, self._side_by_side([jobs[at] for at in paired], "clean"), strict=True):
            take = outcomes[at]
            if isinstance(clean, Take) and isinstance(take, Take):
                take.recordings["clean"] = clean.recordings["audio"]
            else:
                outcomes[at] = f"Without the overlap: {clean}"
        return outcomes

    def _side_by_side(self, jobs: Sequence[Job], clip: str) -> list[Outcome]:
        if not jobs:
            return []
        _seed_everything(jobs[0].seed)
        agents = _attempt(self._makers[0], len(jobs))
        if isinstance(agents, str):
            return [agents] * len(jobs)
        if len(jobs) == 1:
            return [_attempt(self._play_one, jobs[0], agents[0], clip)]
        with ThreadPoolExecutor(len(jobs)) as pool, self.stopping_on_error():
            return list(pool.map(lambda job, agent: _attempt(self._play_one, job, agent, clip), jobs, agents))

    @contextmanager
    def stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stop.set()
            raise

    def _play_one(self, job: Job, agent: Agent, clip: str) -> Take:
        settings = self.settings
        with ExitStack() as opened:
            _close_later(opened, agent)
            session = Session(job.seed, self._clock(job))
            if job.task == dialogue.TASK:
                (examiner,) = self._makers[1](1)
                _close_later(opened, examiner)
                return self._converse(
                    job,
                    Line(agent, replace(session, instructions=conversation.SYSTEM_INSTRUCTIONS), self.stop),
                    examiner,
                )
            if job.task == mpe.TASK:
                scenario = mpe.parse_scenario({"scenario_id": job.id, **job.reference})
                turns = [job.clip(str(at)) for at in range(len(scenario.turns))]
                return multi_party.play(
                    Line(agent, session, self.stop), scenario, job.clip("preamble"), turns, PROTOCOLS[settings.protocol]
                )
            if job.task == tool_use.TASK:
                session = replace(session, instructions=mock_tools.INSTRUCTIONS, toolbox=mock_tools.TOOLBOX)
            samples, rate = job.clip(clip)
            return clips.play(Line(agent, session, self.stop), samples, rate, settings.lead_in)

    def _clock(self, job: Job) -> Clock:
        """Beside a server, time passes on the wall clock for both sides."""
        systems = (self.system, self.examiner)
        is_live = job.task == dialogue.TASK and any(system and _is_live(system) for system in systems)
        return "wall" if is_live else self.settings.clock

    def _converse(self, job: Job, system: Line, examiner: Agent) -> Take:
        settings, instructions = self.settings, conversation.examiner_instructions(job.reference)
        # How fast the examiner's hardware is says nothing about the system, so its compute time is left out.
        clock: Clock = "wall" if system.session.clock == "wall" else "audio"
        session = Session(
            job.seed + 1, clock, instructions, speaks_first=True, endpointing=conversation.PACINGS[settings.pacing]
        )

        def transcribe(samples: Samples) -> str:
            return spoken_text(
                recogniser_for(Options(asr=settings.model_asr, device=settings.device)).transcribe(samples, "en").words
            )

        take = conversation.play(system, Line(examiner, session, self.stop), settings.max_seconds, transcribe)
        take.fields["pacing"] = settings.pacing
        return take


def _is_live(system: System) -> bool:
    return system.description["model"].startswith("realtime:")


def _close_later(opened: ExitStack, agent: Agent) -> None:
    if close := getattr(agent, "close", None):
        opened.callback(close)


def _seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or why there is none."""
    try:
        return work(*arguments)
    except Unavailable:
        raise
    except FdbError as error:
        return str(error)
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__}: {str(error)[:500]} (in {place.name}, line {place.lineno})"
