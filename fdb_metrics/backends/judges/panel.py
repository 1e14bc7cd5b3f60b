"""Answering the questions of many samples at once: from labels, from the cache, and only then from the judge."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fdb_datasets.downloads import cache_folder
from fdb_datasets.errors import BadInput
from fdb_metrics.backends.cache import Cache
from fdb_metrics.backends.judges.judge import CutOff, Judge, Messages, NoReply, Refused, from_callable, judge_for
from fdb_metrics.backends.judges.rubrics import choose_rubrics
from fdb_metrics.backends.threads import run_all
from fdb_metrics.core.options import Options
from fdb_metrics.core.questions import TRANSLATION, Question, as_text

logger = logging.getLogger(__name__)

FAILURES_IN_A_ROW = 16
NO_JUDGE = "no judge is named (--judge)"
_REMINDERS = (  # one for each attempt at a reply that can be read
    "",
    "\n\nKeep your reply short, and follow the required format exactly.",
    "\n\nGive no explanation at all. Your whole reply must be in the required format, with valid values.",
)
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)

Request = tuple[str, str]  # a rubric's name, and the material as it is sent


@dataclass(frozen=True)
class Answer:
    verdict: Any = None
    problem: str | None = None
    sources: dict[str, str] = field(default_factory=dict)


class Panel:
    def __init__(self, options: Options, rubrics_in_play: Collection[str]) -> None:
        """A mistake in the options is an error now, before any listening."""
        self._judge = None if options.judge is None else judge_for(options.judge, options, options.judge_url)
        self._translator = self._judge and _translator(options, self._judge)
        self._rubrics = choose_rubrics(options.rubric, rubrics_in_play) if self._judge else {}
        self._cache = Cache(cache_folder() / "judging" if options.cache else None)
        self._replies: dict[Request, list[str]] = {}
        self._failures = 0
        self._stopped: str | None = None

    def answer(self, questions: Sequence[Question], may_ask: bool = True) -> list[Answer]:
        """Equal questions cost one request."""
        answers: dict[int, Answer] = {}
        waiting: dict[Request, list[int]] = defaultdict(list)
        for at, question in enumerate(questions):
            if found := self._without_the_judge(question) or self._remembered(question, _request(question)):
                answers[at] = found
            else:
                waiting[_request(question)].append(at)
        problems = self._ask_all({request: questions[ats[0]] for request, ats in waiting.items()}) if may_ask else {}
        for request, ats in waiting.items():
            failed = Answer(None, problems.get(request) or "it was not asked", self._sources(request[0]))
            answers |= {at: self._remembered(questions[at], request) or failed for at in ats}
        return [answers[at] for at in range(len(questions))]

    def _without_the_judge(self, question: Question) -> Answer | None:
        problem = NO_JUDGE
        if question.label is not None:
            try:
                by = "imported" + (f":{question.labelled_by}" if question.labelled_by else "")
                return Answer(question.read(question.label), sources={"judge": by})
            except BadInput as error:
                problem = f"the imported label cannot be used, because {error}"
        if self._judge is None:
            return Answer(problem=problem)
        return Answer(problem=question.material) if isinstance(question.material, str) else None

    def _judge_of(self, rubric: str) -> Judge:
        judge = self._translator if rubric == TRANSLATION else self._judge
        assert judge
        return judge

    def _sources(self, rubric: str) -> dict[str, str]:
        role = "translator" if rubric == TRANSLATION else "judge"
        return {role: self._judge_of(rubric).name, "rubric": self._rubrics[rubric].label}

    def _cache_key(self, request: Request) -> tuple[object, ...] | None:
        key = self._judge_of(request[0]).key
        return key and (key, self._rubrics[request[0]].text, request[1])

    def _remembered(self, question: Question, request: Request) -> Answer | None:
        """A request can have several replies, since the protocols differ in what they can read."""
        if request not in self._replies:
            key = self._cache_key(request)
            self._replies[request] = (self._cache.find(key, list[str]) if key else None) or []
        for reply in self._replies[request]:
            with suppress(BadInput):
                return Answer(question.read(reply), sources=self._sources(question.rubric))
        return None

    def _ask_all(self, questions: dict[Request, Question]) -> dict[Request, str | None]:
        problems: dict[Request, str | None] = {}
        for judge in dict.fromkeys(self._judge_of(rubric) for rubric, _ in questions):
            requests = [request for request in questions if self._judge_of(request[0]) == judge]
            if not self._stopped:
                plural = "" if len(requests) == 1 else "s"
                logger.warning("Sending %d request%s to %s.", len(requests), plural, judge.name)
            jobs = [partial(self._ask, judge, request, questions[request]) for request in requests]
            problems.update(zip(requests, run_all(jobs, judge.concurrency, "Judging", "request"), strict=True))
        return problems

    def _ask(self, judge: Judge, request: Request, question: Question) -> str | None:
        """Why there is no verdict, if there is none."""
        for reminder in _REMINDERS:
            if self._stopped:
                return self._stopped
            rubric = self._rubrics[request[0]].text + reminder
            try:
                reply = judge.ask([{"role": "system", "content": rubric}, {"role": "user", "content": request[1]}])
                self._failures = 0
                text = _THINKING.sub("", as_text(reply)).encode(errors="replace").decode()
                question.read(text)
            except NoReply as error:
                return self._failed(error)
            except (BadInput, CutOff) as error:
                problem = f"none of {len(_REMINDERS)} replies could be used, the last because {error}"
                continue
            self._replies[request].append(text)
            if key := self._cache_key(request):
                self._cache.keep(key, self._replies[request])
            return None
        return problem

    def _failed(self, error: NoReply) -> str:
        self._failures += 1
        if isinstance(error, Refused) or self._failures >= FAILURES_IN_A_ROW:
            self._stopped = f"no more requests were sent after this: {error}"
        return f"the request failed: {error}"


def _request(question: Question) -> Request:
    """As JSON, a transcript cannot pose as part of the rubric. With < escaped, it cannot pose as a chat token."""
    material = json.dumps(question.material, ensure_ascii=False, separators=(",", ":"))
    return question.rubric, material.replace("<", "\\u003c").encode(errors="replace").decode()


def _translator(options: Options, judge: Judge) -> Judge:
    choice = options.translator
    if choice is None:
        return judge
    if not callable(choice) or hasattr(choice, "save_pretrained"):
        is_prefixed = str(choice).startswith(("transformers:", "openai:", "gemini:", "ollama:"))
        return judge_for(choice, options, None if is_prefixed else options.judge_url)

    def translate(messages: Messages) -> Any:
        material = json.loads(messages[-1]["content"])
        return choice(material["text"], material["language"])

    return from_callable(translate, choice, options)
