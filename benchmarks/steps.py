"""The Python side of `benchmarks.scale`: `python -m benchmarks.steps STEP BENCHMARK FOLDER [SCALE]`."""

import json
import random
import sys
from itertools import chain
from pathlib import Path

import fdb_metrics
from fdb_datasets.benchmarks import BENCHMARKS

METRICS = {"v1.0": "fdb_takeover", "v1.5": "fdb_overlap_latency", "v3": "fdb_tool_use"}


def build(benchmark: str, root: Path, scale: str) -> None:
    from benchmarks.saved_runs import SAVED_RUNS
    from benchmarks.stand_ins import RELEASES

    RELEASES[benchmark](root / "release", float(scale))
    for name in ("saved", "saved_too"):
        with (root / f"{name}.jsonl").open("w") as file:
            pairs = SAVED_RUNS[benchmark](root / name, float(scale), random.Random(name))
            file.writelines(json.dumps(pair) + "\n" for pair in pairs)


def _splits(benchmark: str, root: Path, **settings) -> list:
    from datasets import load_dataset

    name, configs, _ = BENCHMARKS[benchmark]
    configs = ["all"] if name == "indic_fdb" else configs
    return [
        split for item in configs for split in load_dataset(name, item, data_dir=root / "release", **settings).values()
    ]


def _compute(name: str, predictions, references) -> None:
    import evaluate

    result = evaluate.load(name).compute(predictions=predictions, references=references)
    assert not any(count for key, count in result.items() if key.endswith(("failed", "missing")))


def load(benchmark: str, root: Path) -> None:
    assert all(map(len, _splits(benchmark, root, cache_dir=str(root / "written"))))


def stream(benchmark: str, root: Path) -> None:
    for row in chain(*_splits(benchmark, root, streaming=True)):
        assert len((row.get("audio") or row["preamble"])["array"])


def generate(benchmark: str, root: Path) -> None:
    from benchmarks.stand_ins import Talker

    rows = chain(*(split.decode(False) for split in _splits(benchmark, root, streaming=True)))
    (root / "outputs.json").write_text(json.dumps(fdb_metrics.generate(Talker, rows, root / "run")))


def compute(benchmark: str, root: Path) -> None:
    rows = chain(*(split.decode(False) for split in _splits(benchmark, root, streaming=True)))
    _compute(METRICS.get(benchmark, benchmark), json.loads((root / "outputs.json").read_text()), rows)


def compute_saved(benchmark: str, root: Path) -> None:
    with (root / "saved.jsonl").open() as first, (root / "saved.jsonl").open() as second:
        name = "fdb_overlap_behavior" if benchmark == "v1.5" else METRICS.get(benchmark, benchmark)
        _compute(name, (json.loads(line)[0] for line in first), (json.loads(line)[1] for line in second))


def score_folder(benchmark: str, folder: Path) -> None:
    assert all(sample.metrics for sample in fdb_metrics.score_folder(folder).samples)


if __name__ == "__main__":
    step, benchmark, folder, *rest = sys.argv[1:]
    globals()[step](benchmark, Path(folder), *rest)
