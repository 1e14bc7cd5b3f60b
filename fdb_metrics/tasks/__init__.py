"""The rules of each task. Nothing here reads a file or loads a model."""

from fdb_metrics.tasks import backchannel, interruption, pause, turn_taking

TASKS = {task.name: task for task in (pause.TASK, turn_taking.TASK, backchannel.TASK, interruption.TASK)}
