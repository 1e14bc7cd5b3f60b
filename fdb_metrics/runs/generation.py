"""`fdb_metrics.generate`."""

import os
import tempfile
import time
from collections.abc import Sized
from pathlib import Path
from typing import Any

from fdb_datasets import catalog
from fdb_datasets.downloads import cache_folder
from fdb_datasets.errors import FdbError
from fdb_metrics.agents.baselines import BASELINES
from fdb_metrics.modules.pairing import rows_of
from fdb_metrics.runs.folder import RunFolder
from fdb_metrics.runs.plan import plan
from fdb_metrics.runs.runner import described, play_rows
from fdb_metrics.runs.settings import parse_settings
from fdb_metrics.runs.stage import Stage


class Outputs(list[dict[str, Any]]):
    """Predictions in the order of the data. Their audio is in `folder`."""

    folder: Path


def generate(model: Any, data: Any, output_dir: str | os.PathLike[str] | None = None, **options: Any) -> Outputs:
    """Play dataset rows to a model's name, a loaded model or an agent, and return predictions for `compute`.

    With `output_dir`, the same call resumes. Without it, the run goes to a new folder under `$HF_HOME/fdb/runs`.
    `options` are those of `fdb run`; see docs/running.md.
    """
    settings = parse_settings(options)
    if settings.repeats > 1:
        raise FdbError("generate gives one prediction per row. Call it once for each seed=, or use fdb run --repeats.")
    stage, rows = Stage(model, settings), rows_of("data", data)
    if output_dir is None:
        (runs := cache_folder() / "runs").mkdir(parents=True, exist_ok=True)
        output_dir = tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=runs)
    folder = RunFolder.open_or_create(Path(output_dir).expanduser().absolute(), described(stage), None)
    total = len(data) if isinstance(data, Sized) and not isinstance(data, dict) else None
    ids = play_rows(stage, enumerate(rows), folder, (0, 1), total)
    records = folder.records()
    outputs = Outputs(folder.prediction(records[name, 0]) for name in ids)
    outputs.folder = folder.path
    return outputs


def play_demo(folder: Path) -> None:
    """The demo set's v1.0 clips, to each baseline."""
    items = plan("demo", [subset.name for subset in catalog.DEMO if subset.task != catalog.OVERLAP], None, None, 0)
    for agent in BASELINES:
        generate(agent, (item.row() for item in items), folder / agent)
