"""Per benchmark, the listening that its rules need. An examiner finishes it before it returns, so that a sample which
waits for the judge holds no audio."""

from collections.abc import Callable

from fdb_metrics import tasks
from fdb_metrics.core.questions import Inquiry
from fdb_metrics.core.samples import Finding
from fdb_metrics.scoring.examiners import clips, dialogue, indic, mpe, overlap, tool_use
from fdb_metrics.scoring.hearing import Hearing

EXAMINERS: dict[str, Callable[[Hearing], Finding | Inquiry]] = {
    **dict.fromkeys(tasks.CLIP_TASKS, clips.examine),
    tasks.overlap.TASK.name: overlap.examine,
    tasks.dialogue.TASK.name: dialogue.examine,
    tasks.tool_use.TASK.name: tool_use.examine,
    **{task.name: indic.examine for task in tasks.indic.TASKS},
    tasks.mpe.TASK.name: mpe.examine,
}
