"""Full-Duplex-Bench v1.5: what a speaking model does when a second voice overlaps it."""

from collections.abc import Sequence

from fdb_datasets.catalog import OVERLAP
from fdb_metrics.core.measures import estimates
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Verdict
from fdb_metrics.tasks.overlap import behaviour, prosody, timing
from fdb_metrics.tasks.overlap.protocols import PROTOCOLS
from fdb_metrics.tasks.task import Figures, Task


def _aggregate(verdicts: Sequence[Verdict], options: Options) -> Figures:
    protocol = PROTOCOLS[options.protocol]
    figures = behaviour.shares(verdicts, protocol.share_decimals) | estimates(timing.MEASURES, verdicts)
    return figures | (prosody.aggregate(verdicts, options, protocol.trimmed) if options.prosody else {})


TASK = Task(
    name=OVERLAP,
    measures=(*behaviour.MEASURES, *timing.MEASURES),
    rubrics=(behaviour.RUBRIC,),
    aggregate=_aggregate,
    overall=lambda subsets, options: behaviour.overall(subsets),
)
