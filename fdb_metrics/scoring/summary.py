"""From verdicts to a result. Groups are never pooled."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence

from fdb_datasets import catalog
from fdb_datasets.errors import BadInput
from fdb_metrics.backends.asr.checkpoint import BENCHMARK_ASR
from fdb_metrics.core.options import Options
from fdb_metrics.core.results import Result
from fdb_metrics.core.samples import Verdict
from fdb_metrics.core.signature import signature
from fdb_metrics.tasks import TASKS

logger = logging.getLogger(__name__)


def summarise(verdicts: Sequence[Verdict], options: Options) -> Result:
    by_group: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_group[verdict.group].append(verdict)
    groups = {}
    for name, members in by_group.items():
        task, *others = sorted({verdict.task for verdict in members})
        if others:
            raise BadInput(f"The subset {name!r} mixes the tasks {task} and {others[0]}, which cannot be pooled.")
        released = catalog.RELEASED.get(name.rpartition("/")[2])
        subset = released if released and released.task == task else catalog.unofficial_subset(name, task)
        groups[name] = TASKS[task].aggregate(members, subset.size)
    complete = all(
        not group.partial and group.counts["scored"] == group.counts["expected"] for group in groups.values()
    )
    return Result(signature(options, verdicts), groups, verdicts, complete and _is_published_recipe(verdicts, options))


def _is_published_recipe(verdicts: Sequence[Verdict], options: Options) -> bool:
    """Supplied transcripts do not qualify, because nothing in them says which ASR wrote them."""
    recognisers = {name.partition("@")[0] for verdict in verdicts for name in verdict.asr}
    unchanged = options.backchannel_seconds is None and options.backchannel_words is None and not options.lead_in
    return options.protocol == "official" and unchanged and recognisers == {BENCHMARK_ASR}


def warn_of_gaps(result: Result, keys: Collection[str] = ("jsd",), limit: int = 10) -> None:
    """Name the samples that are in no mean."""
    gaps = [
        f"{verdict.id} {verdict.status}: {verdict.reason}" for verdict in result.samples if verdict.status != "scored"
    ]
    for gap in gaps[:limit]:
        logger.warning("%s", gap)
    if len(gaps) > limit:
        logger.warning("%d more samples are missing or failed.", len(gaps) - limit)
    if "jsd" in keys and (count := sum("no_human_distribution" in verdict.flags for verdict in result.samples)):
        logger.warning("%d backchannel samples have no human distribution, and so no JSD.", count)
