"""From verdicts to a result. Groups are never pooled."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from fdb_datasets.errors import BadInput
from fdb_metrics.backends.checkpoint import BENCHMARK_ASR
from fdb_metrics.core import playback
from fdb_metrics.core.measures import estimates
from fdb_metrics.core.options import Options
from fdb_metrics.core.results import Group, Overall, Result
from fdb_metrics.core.samples import Status, Verdict
from fdb_metrics.core.signature import signature, sources
from fdb_metrics.scoring import seeds
from fdb_metrics.tasks import CLIP_TASKS, TASKS

logger = logging.getLogger(__name__)


def summarise(verdicts: Sequence[Verdict], options: Options) -> Result:
    if len({verdict.sources.get("pacing") for verdict in verdicts if verdict.status != "missing"}) > 1:
        verdicts = [replace(item, group="/".join([*item.sources.get("pacing", ()), item.group])) for item in verdicts]
    places: dict[tuple[str, int | None], list[int]] = defaultdict(list)
    for position, verdict in enumerate(verdicts):
        places[verdict.group, verdict.seed].append(position)
    settled = {key: _settled([verdicts[at] for at in ats], options) for key, ats in places.items()}
    in_order = sorted(pair for key, ats in places.items() for pair in zip(ats, settled[key], strict=True))
    verdicts = [verdict for _, verdict in in_order]
    by_seed: dict[str, list[Group]] = defaultdict(list)
    for (name, _), members in settled.items():
        by_seed[name].append(_group(name, members, options))
    groups = {name: seeds.merged_groups(found) if found[1:] else found[0] for name, found in by_seed.items()}
    complete = all(
        not group.partial and group.counts["scored"] == group.counts["expected"] for group in groups.values()
    )
    comparable = complete and _is_published_recipe(verdicts, options)
    judged = options.judge is not None or any(verdict.labelled for verdict in verdicts)
    return Result(
        signature(options, verdicts), groups, verdicts, comparable, judged, options, list(_overall(settled, options))
    )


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
    all_are_needed = (
        options.judge is not None
        or TASKS[verdict.task].needs_judge
        or verdict.metrics.keys() <= {"cut_off", "unspoken"}
    )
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
    was_played = any("cut_off" in verdict.metrics for verdict in members)
    figures = TASKS[task].figures(members, options) | estimates(playback.MEASURES if was_played else (), members)
    return Group(task, counts, partial, figures)


def _overall(settled: Mapping[tuple[str, int | None], Sequence[Verdict]], options: Options) -> Iterator[Overall]:
    siblings: dict[tuple[str, Any], dict[int | None, dict[str, Sequence[Verdict]]]] = defaultdict(dict)
    for (name, seed), members in settled.items():
        if combine := TASKS[members[0].task].overall:
            parent, _, last = name.rpartition("/")
            siblings[parent, combine].setdefault(seed, {})[last] = members
    for (parent, combine), by_seed in siblings.items():
        found = [combine(groups, options) for groups in by_seed.values()]
        if figures := seeds.merged_figures(found) if found[1:] else found[0]:
            yield Overall(parent, tuple(members[0].group for members in next(iter(by_seed.values())).values()), figures)


def _is_published_recipe(verdicts: Sequence[Verdict], options: Options) -> bool:
    """Supplied transcripts do not qualify, because nothing in them says which ASR wrote them. Nor does any judge, since
    the published prompts cannot be recognised without being shipped."""
    recognisers = {name.partition("@")[0] for name in sources(verdicts, "asr")}
    unchanged = options.backchannel_seconds is None and options.backchannel_words is None and not options.lead_in
    unchanged = unchanged and not sources(verdicts, "model")  # the published runs used the benchmark's own scripts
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
