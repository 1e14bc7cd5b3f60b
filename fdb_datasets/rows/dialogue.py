"""Rows of Full-Duplex-Bench v2."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
from datasets import Features, List, Value

from fdb_datasets import dialogue
from fdb_datasets.copies import Root
from fdb_datasets.errors import Unavailable
from fdb_datasets.rows import Entry, Row, Splits, share

_TEXTS = ("split", "class_id", "class_name", "scenario_title", "examiner_system_prompt", "examiner_task_prompt")
FEATURES = Features(
    {name: Value("string") for name in ("id", "subset", *_TEXTS)}
    | {
        "staged_reveal": {stage: Value("string") for stage in ("T1", "T2", "T3", "T4")},
        "skills_tested": List(Value("string")),
        "allow_barge_in": Value("bool"),
        "metrics_focus": List(Value("string")),
    }
)


@dataclass
class TaskSplit:
    name: str
    tasks: list[dialogue.ExaminerTask]

    @property
    def size(self) -> int:
        return len(self.tasks)

    def stamps(self) -> list[str]:
        return [repr(self)]

    def entries(self) -> list[Entry]:
        return [Entry(task.id, self.name, dialogue.TASK) for task in self.tasks]

    def rows(self, shard: int, count: int) -> Iterator[Row]:
        return (msgspec.to_builtins(task) | {"subset": self.name} for task in share(self.tasks, shard, count))


def find_splits(names: Sequence[str], copy: Root | None) -> Splits:
    file = dialogue.official_task_file() if copy is None else dialogue.find_task_file([copy])
    if file is None:
        raise Unavailable(f"{copy} holds no {dialogue.TASK_FILE.name}.")
    tasks = dialogue.read_tasks(file)
    absent = {name: f"{file} has no {name} tasks." for name in names if not tasks.get(name)}
    return {name: TaskSplit(name, tasks[name]) for name in names if name not in absent}, absent
