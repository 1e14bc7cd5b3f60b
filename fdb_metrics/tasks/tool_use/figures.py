"""The paper's table and its breakdowns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add
from statistics import stdev

from fdb_datasets.tool_use import Scenario
from fdb_metrics.core.measures import Measure, estimate
from fdb_metrics.core.samples import Verdict
from fdb_metrics.core.statistics import Estimate
from fdb_metrics.tasks.task import Figures
from fdb_metrics.tasks.tool_use.judging import ARGUMENTS, KEY_INFORMATION, RESPONSE

_rate = partial(Measure, is_rate=True)
_TIMES = ("response_latency", "first_response_latency", "tool_call_latency")
_SCORES = ("tool_f1", "argument_accuracy")

MEASURES = (
    _rate("pass_at_1", "pass", better="higher"),
    *(Measure(key, key, better="higher") for key in _SCORES),
    _rate("turn_take_rate", "turn_taken", better="higher"),
    _rate("interruption_rate", "interruption", better="lower"),
    *(Measure(key, key, better="lower") for key in _TIMES),
    _rate("pass_at_1_judged", "pass_judged", better="higher", judged=ARGUMENTS),
    Measure("argument_accuracy_judged", "argument_accuracy_judged", better="higher", judged=ARGUMENTS),
    _rate("response_quality_judged", "response_quality_judged", better="higher", judged=RESPONSE),
    _rate("filler_rate_judged", "filler_judged", is_main=True, judged=KEY_INFORMATION),
    Measure("task_completion_latency_judged", "task_completion_latency_judged", better="lower", judged=KEY_INFORMATION),
    *(Measure(f"{key}_all", f"{key}_all") for key in _SCORES),
    Measure("argument_accuracy_all_judged", "argument_accuracy_all_judged", judged=ARGUMENTS),
    _rate("wrong_tools_rate", "wrong_tools"),
    _rate("wrong_arguments_rate", "wrong_arguments"),
    _rate("preemptive_call_rate", "preemptive_call"),
    _rate("silent_pass_rate", "silent_pass"),
)
_BY_EVERY_FACET = ("pass_at_1", "pass_at_1_judged")
_BY_DOMAIN_AND_DIFFICULTY = (*_SCORES, *(f"{key}_all" for key in _SCORES), "argument_accuracy_judged")
_ORDER = ("domain", "difficulty", "calls", "disfluency", "rollback", "labels")


def facets(scenario: Scenario) -> tuple[str, ...]:
    named = [
        ("domain", scenario.domain),
        ("difficulty", scenario.difficulty),
        ("calls", len(scenario.expected_tool_calls)),
        *(("disfluency", feature) for feature in scenario.disfluency_features),
        ("rollback", {True: "with", False: "without", None: None}[scenario.state_rollback_test]),
        ("labels", ("flagged" if scenario.label_problems else "sound") if scenario.id else None),
    ]
    return tuple(f"{name}={value}" for name, value in named if value is not None)


def aggregate(verdicts: Sequence[Verdict], median: Callable[[Sequence[float]], float], decimals: int | None) -> Figures:
    figures = {measure.key: _figure(measure, verdicts, median, decimals) for measure in MEASURES}
    present = {facet for verdict in verdicts for facet in verdict.facets}
    for facet in sorted(present, key=lambda facet: (_ORDER.index(facet.partition("=")[0]), facet)):
        keys = _BY_EVERY_FACET + (_BY_DOMAIN_AND_DIFFICULTY if facet.startswith(_ORDER[:2]) else ())
        members = [verdict for verdict in verdicts if facet in verdict.facets]
        for measure in MEASURES:
            if measure.key in keys and figures[measure.key].n:
                figures[f"{measure.key}[{facet}]"] = _figure(measure, members, median, decimals)
    return figures


def _figure(
    measure: Measure, verdicts: Sequence[Verdict], median: Callable[[Sequence[float]], float], decimals: int | None
) -> Estimate:
    found = estimate(measure, verdicts)
    values = sorted((value for item in verdicts if (value := item.metrics.get(measure.of)) is not None), reverse=True)
    if not values:
        return found
    if measure.is_rate:
        found = found.plus(count=sum(values))
    elif "latency" in measure.key:
        found = found.plus(median=median(values), min=values[-1], max=values[0])
        found = found.plus(std=stdev(values)) if len(values) > 1 else found
    if decimals is None:
        return found
    # The scripts round a running sum, whose last bit decides a tie. Theirs is in the file system's order.
    return replace(found, value=reduce(add, values) / len(values)).rounded(decimals, "std", "median")
