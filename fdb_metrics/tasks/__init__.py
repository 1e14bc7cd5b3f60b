"""The rules of each task. Nothing here reads a file or loads a model."""

from fdb_metrics.tasks import backchannel, dialogue, indic, interruption, mpe, overlap, pause, tool_use, turn_taking
from fdb_metrics.tasks.task import Task

CLIP_TASKS = {task.name: task for task in (pause.TASK, turn_taking.TASK, backchannel.TASK, interruption.TASK)}
TASKS: dict[str, Task] = {
    task.name: task
    for task in (*CLIP_TASKS.values(), overlap.TASK, dialogue.TASK, tool_use.TASK, *indic.TASKS, mpe.TASK)
}
