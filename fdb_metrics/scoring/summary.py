"""From verdicts to a result. Groups are never pooled."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import get_args

from fdb_datasets.errors import BadInput
from fdb_metrics.backends.checkpoint import BENCHMARK_ASR
from fdb_metrics.core.options import Options
from fdb_metrics.core.results import Group, Overall, Result
from fdb_metrics.core.samples import Status, Verdict
from fdb_metrics.core.signature import signature, sources
from fdb_metrics.tasks import CLIP_TASKS, TASKS

logger = logging.getLogger(__name__)


def summarise(verdicts: Sequence[Verdict], options: Options) -> Result:
    if len({verdict.sources.get("pacing") for verdict in verdicts if verdict.status != "missing"}) > 1:
        verdicts = [replace(item, group="/".join([*item.sources.get("pacing", ()), item.group])) for item in verdicts]
    places: dict[str, list[int]] = defaultdict(list)
    for position, verdict in enumerate(verdicts):
        places[verdict.group].append(position)
    by_group = {name: _settled([verdicts[at] for at in ats], options) for name, ats in places.items()}
    in_order = sorted(pair for name, ats in places.items() for pair in zip(ats, by_group[name], strict=True))
    verdicts = [verdict for _, verdict in in_order]
    groups = {name: _group(name, members, options) for name, members in by_group.items()}
    complete = all(
        not group.partial and group.counts["scored"] == group.counts["expected"] for group in groups.values()
    )
    comparable = complete and _is_published_recipe(verdicts, options)
    judged = options.judge is not None or any(verdict.labelled for verdict in verdicts)
    return Result(signature(options, verdicts), groups, verdicts, comparable, judged, list(_overall(by_group, options)))


def _settled(members: list[Verdict], options: Options) -> list[Verdict]:
    """Some samples need no judge, such as one with no tool call. They alone must not make a judged figure."""
    task = TASKS[members[0].task]
    answered, labelled, unanswered = (
        {rubric for verdict in members for rubric in getattr(verdict, part)}
        for part in ("answered", "labelled", "unanswered")
    )
    unused = (unanswered if options.judge is not None or task.needs_judge else set(task.rubrics)) - answered
    dropped = {measure.of for measure in task.measures if measure.judged in unused}
    members = [_with_status(verdict, labelled, options) for verdict in members]
    return [
        replace(verdict, metrics={key: value for key, value in verdict.metrics.items() if key not in dropped})
        for verdict in members
    ]


def _with_status(verdict: Verdict, labelled_in_group: set[str], options: Options) -> Verdict:
    """Without a judge, a sample that has its judge-free figures is scored, unless its neighbours have labels."""
    all_are_needed = options.judge is not None or TASKS[verdict.task].needs_judge or not verdict.metrics
    problems = [why for rubric, why in verdict.unanswered.items() if all_are_needed or rubric in labelled_in_group]
    if not problems or verdict.status != "scored":
        return verdict
    return replace(verdict, status="unjudged", reason=f"Unjudged: {problems[0]}. {verdict.reason}".strip())


def _group(name: str, members: Sequence[Verdict], options: Options) -> Group:
    task, *others = sorted({verdict.task for verdict in members})
    if others:
        raise BadInput(f"The subset {name!r} mixes the tasks {task} and {others[0]}, which cannot be pooled.")
    statuses = Counter(verdict.status for verdict in members)
    counts = {"expected": len(members), **{status: statuses[status] for status in get_args(Status)}}
    partial = len(members) < TASKS[task].release_size(name.rpartition("/")[2])
    return Group(task, counts, partial, TASKS[task].figures(members, options))


def _overall(by_group: Mapping[str, Sequence[Verdict]], options: Options) -> Iterator[Overall]:
    siblings = defaultdict(list)
    for name, members in by_group.items():
        if combine := TASKS[members[0].task].overall:
            siblings[name.rpartition("/")[0], combine].append(name)
    for (parent, combine), names in siblings.items():
        if figures := combine({name.rpartition("/")[2]: by_group[name] for name in names}, options):
            yield Overall(parent, tuple(names), figures)


def _is_published_recipe(verdicts: Sequence[Verdict], options: Options) -> bool:
    """Supplied transcripts do not qualify, because nothing in them says which ASR wrote them. Nor does any judge, since
    the published prompts cannot be recognised without being shipped."""
    recognisers = {name.partition("@")[0] for name in sources(verdicts, "asr")}
    unchanged = options.backchannel_seconds is None and options.backchannel_words is None and not options.lead_in
    is_v1 = all(verdict.task in CLIP_TASKS for verdict in verdicts) and not sources(verdicts, "judge")
    return options.protocol == "official" and unchanged and is_v1 and recognisers == {BENCHMARK_ASR}


def warn_of_gaps(result: Result, wants: Callable[[str], bool] = lambda key: True, limit: int = 10) -> None:
    """Name the samples that some figure leaves out."""
    gaps = [verdict for verdict in result.samples if verdict.status in ("missing", "failed")]
    for verdict in gaps[:limit]:
        logger.warning("%s %s: %s", verdict.id, verdict.status, verdict.reason)
    if len(gaps) > limit:
        logger.warning("%d more samples are missing or failed.", len(gaps) - limit)
    unjudged = defaultdict(list)
    for verdict in result.samples:
        if verdict.status == "unjudged":
            unjudged[next(iter(verdict.unanswered.values()), "the judge's reply lacks some scores")].append(verdict.id)
    for problem, names in list(unjudged.items())[:limit]:
        logger.warning(
            "%s%s unjudged: %s.", names[0], f" and {len(names) - 1} more are" if names[1:] else " is", problem
        )
    if wants("jsd") and (count := sum("no_human_distribution" in verdict.flags for verdict in result.samples)):
        logger.warning("%d backchannel samples have no human distribution, and so no JSD.", count)
