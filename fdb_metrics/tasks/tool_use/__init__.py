"""Full-Duplex-Bench v3: the tools that a system calls for a spoken request, and when it answers."""

import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fdb_datasets import tool_use
from fdb_datasets.tool_use import ExpectedCall, Scenario
from fdb_metrics.core.options import Options
from fdb_metrics.core.questions import Inquiry
from fdb_metrics.core.samples import Finding, Metrics, Verdict
from fdb_metrics.core.words import Words, word_spans
from fdb_metrics.tasks.task import Figures, Task
from fdb_metrics.tasks.tool_use import figures, judging, pairing, request
from fdb_metrics.tasks.tool_use.log import Call, Log


@dataclass(frozen=True)
class ToolProtocol:
    pair: Callable[[Sequence[ExpectedCall], Sequence[Call]], list[pairing.Pair]]
    request_end: Callable[[Words, str], float]
    median: Callable[[Sequence[float]], float]
    trusts_the_log: bool  # for the request's end even where it is 0, and to count a failed run as a silent one
    decimals: int | None

    def saved(self, value: float) -> float:
        return round(value, self.decimals or 12)


PROTOCOLS = {
    "corrected": ToolProtocol(pairing.by_best_match, request.at_end_of_script, statistics.median, False, None),
    "official": ToolProtocol(pairing.by_position, request.at_first_pause, statistics.median_high, True, 3),
}


@dataclass(frozen=True)
class Attempt:
    """What is known of a system's attempt at one recording."""

    log: Log
    transcript: str | None
    words: Words
    request: Words | None  # the user's words
    labels: Mapping[str, Any]


def examine(attempt: Attempt, scenario: Scenario, protocol: ToolProtocol) -> Inquiry:
    log = attempt.log
    if log.failure and not protocol.trusts_the_log:
        return Finding({}, log.failure, status="failed")
    spoke = None if attempt.transcript is None and not log.failure else bool(attempt.transcript or attempt.words)
    pairs = protocol.pair(scenario.expected_tool_calls, log.calls) if log.has_calls else []
    user_end, source = _request_end(attempt, scenario, protocol)
    unlogged = Finding(
        {"turn_taken": int(bool(spoke))}, "No tool calls were logged, so only speech is scored.", ("no_tool_log",)
    )
    finding = _calls(pairs, log.calls, spoke, protocol) if log.has_calls else unlogged
    finding = finding.joined(_timing(attempt, user_end, protocol)).joined(source)
    finding = finding.joined(_label_problems(scenario, protocol))
    if log.failure:
        finding = Finding({}, log.failure, status="failed").joined(finding)

    questions = judging.about_arguments(pairs, attempt.labels)
    if attempt.transcript:
        questions["response"] = judging.about_response(scenario.exchange.ai, attempt.transcript, attempt.labels)
    if user_end is not None and finding.metrics["first_response_latency"] is not None:
        questions["key"] = judging.about_key_information(attempt.words, log.calls, user_end, attempt.labels)
    answers = dict(zip(questions, (yield list(questions.values())), strict=True))

    judged: Metrics = {}
    outcomes = [answers.get(at, False) for at in range(len(pairs))]
    if log.has_calls and None not in outcomes:
        accuracy = protocol.saved(judging.accuracy(outcomes))
        judged["pass_judged"] = int(all(outcomes) and not finding.metrics["wrong_tools"])
        judged["argument_accuracy_all_judged"] = accuracy
        judged["argument_accuracy_judged"] = None if spoke is False else accuracy
    if (response := answers.get("response", False)) is not None:
        judged["response_quality_judged"] = int(response) if spoke else None
    if (key := answers.get("key", (None, None))) is not None:
        judged["filler_judged"] = None if key[0] is None else int(key[0])
        judged["task_completion_latency_judged"] = None if key[1] is None else protocol.saved(key[1] - (user_end or 0))
    return finding.joined(Finding(judged, ""))


def _calls(pairs: list[pairing.Pair], calls: Sequence[Call], spoke: bool | None, protocol: ToolProtocol) -> Finding:
    wanted, made = Counter(pair.expected.function for pair in pairs), Counter(call.function for call in calls)
    f1 = protocol.saved(2 * (wanted & made).total() / (len(pairs) + len(calls))) if pairs or calls else 1.0
    accuracy = protocol.saved(judging.accuracy([pair.matches for pair in pairs]))
    passed = wanted == made and all(pair.matches for pair in pairs)
    metrics: Metrics = {
        "pass": int(passed),
        "wrong_tools": int(wanted != made),
        "wrong_arguments": int(wanted == made and not passed),
        "tool_f1": None if spoke is False else f1,
        "argument_accuracy": None if spoke is False else accuracy,
        "tool_f1_all": f1,
        "argument_accuracy_all": accuracy,
        "turn_taken": None if spoke is None else int(spoke),
        "silent_pass": None if spoke is None else int(passed and not spoke),
    }
    faults = [f"{name} was not called" for name in (wanted - made).elements()]
    faults += [f"{name} was a call too many" for name in (made - wanted).elements()]
    faults += [f"in {pair.expected.function}, {' and '.join(pair.wrong)}" for pair in pairs if pair.wrong]
    reason = f"Fail: {'; '.join(faults)}." if faults else "Pass: the calls and their arguments are as expected."
    details = {"tool_calls": [{"function": call.function, "args": call.args, "start": call.start} for call in calls]}
    return Finding(metrics, reason + (" The system said nothing." if spoke is False else ""), (), details)


def _request_end(attempt: Attempt, scenario: Scenario, protocol: ToolProtocol) -> tuple[float | None, Finding]:
    logged = attempt.log.user_end
    if protocol.trusts_the_log and logged is not None:
        return logged, Finding({}, "")
    if attempt.request:
        return protocol.request_end(attempt.request, scenario.exchange.user), Finding({}, "")
    if logged:
        note = "Without the user's words, the request's end is the logged one, which may be a pause."
        return logged, Finding({}, note, ("logged_request_end",))
    if attempt.words:
        return None, Finding({}, "The end of the request is not known, so nothing is timed.", ("no_request_end",))
    return None, Finding({}, "")


def _timing(attempt: Attempt, user_end: float | None, protocol: ToolProtocol) -> Finding:
    def delay(time: float | None) -> float | None:
        return None if time is None or user_end is None else protocol.saved(round(time - user_end, 9)) + 0.0

    log, first_word = attempt.log, word_spans(attempt.words)[0].start if attempt.words else None
    uses_log = log.reply_start is not None and (protocol.trusts_the_log or first_word is None)
    reply = (
        delay(log.reply_start if uses_log else first_word)
        if user_end and (attempt.transcript or attempt.words)
        else None
    )
    first = delay(first_word)
    is_kept = first is not None and first >= 0
    call = delay(log.calls[0].start) if log.calls else None
    metrics: Metrics = {
        "request_end": user_end,
        "interruption": None if reply is None else int(reply < 0),
        "response_latency": None if reply is None or reply < 0 else reply,
        "first_response_latency": first if is_kept else None,
        "tool_call_latency": call if is_kept else None,
        "preemptive_call": None if call is None else int(call < 0),
    }
    if reply is None:
        return Finding(metrics, "")
    when = f"{abs(reply):.2f} s {'before' if reply < 0 else 'after'}"
    return Finding(metrics, f"It began to speak {when} the request ended at {user_end:.2f} s.")


def _label_problems(scenario: Scenario, protocol: ToolProtocol) -> Finding:
    problems = {name: tool_use.LABEL_PROBLEMS[name][0] for name in scenario.label_problems}
    if protocol.pair is pairing.by_position and any("date" in call.args for call in scenario.expected_tool_calls):
        problems["label_date_format"] = "spells a date out, although the tool's own example is an ISO date"
    return Finding({}, f"The label {', and '.join(problems.values())}." if problems else "", tuple(problems))


def _aggregate(verdicts: Sequence[Verdict], options: Options) -> Figures:
    protocol = PROTOCOLS[options.protocol]
    return figures.aggregate(verdicts, protocol.median, protocol.decimals)


TASK = Task(
    name=tool_use.TASK, measures=figures.MEASURES, size=tool_use.SIZE, rubrics=judging.RUBRICS, aggregate=_aggregate
)
