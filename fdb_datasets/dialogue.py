"""Full-Duplex-Bench v2: the examiner's tasks. The benchmark has no audio."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from fdb_datasets import catalog, downloads
from fdb_datasets.copies import Root, find_file
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile
from fdb_datasets.values import checked

TASK = "dialogue"
SPLIT_NAMES = ("daily", "correction", "entity_tracking", "safety")
SPLIT_SIZE = 50
TASK_ID = re.compile(r"(Daily|Correction|EntityTracking|Safety)(?:\.[a-z_]+)?\.\d{3}", re.IGNORECASE)

TASK_FILE = catalog.from_repository(
    "d7336bda1385872b83b48a8d45d9c0003836a60d",
    "v2/prompts_staged_200.json",
    "a606a9740bb48245f9b63e36c8a0c09b4fb49a98f4b00280992a1caa1828f62e",
)


class ExaminerTask(msgspec.Struct, frozen=True):
    id: str
    staged_reveal: dict[str, str]
    split: str | None = None
    class_id: str | None = None
    class_name: str | None = None
    scenario_title: str | None = None
    examiner_system_prompt: str | None = None
    examiner_task_prompt: str | None = None
    skills_tested: list[str] = []
    allow_barge_in: bool | None = None
    metrics_focus: list[str] = []


class _Split(msgspec.Struct):
    tasks: list[ExaminerTask]


class _TaskFile(msgspec.Struct):
    splits: dict[str, _Split]


def split_named(name: str) -> str | None:
    """Our name for a split, from any spelling of it or from a task's id."""
    stem = name.partition(".")[0].lower().replace("_", "")
    return next((split for split in SPLIT_NAMES if split.replace("_", "") == stem), None)


def find_task_file(roots: Iterable[Root]) -> StoredFile | None:
    return find_file(roots, TASK_FILE.name)


def official_task_file() -> StoredFile:
    return StoredFile(downloads.fetch(TASK_FILE))


def read_tasks(file: StoredFile) -> dict[str, list[ExaminerTask]]:
    return file.parse_json(_parse_tasks)


def _parse_tasks(value: Any) -> dict[str, list[ExaminerTask]]:
    tasks = {}
    for name, split in checked(value, _TaskFile, "a Full-Duplex-Bench v2 task file").splits.items():
        if (ours := split_named(name)) is None:
            raise BadInput(f"the split {name!r} is not one of {', '.join(SPLIT_NAMES)}")
        tasks[ours] = split.tasks
    return tasks
