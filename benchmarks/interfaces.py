"""Wall-clock time of each interface where no ASR is involved, at the release's size and ten times that.

python benchmarks/interfaces.py
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import datasets
import evaluate

from fdb_datasets import catalog, demo
from fdb_metrics import score_folder

FDB = Path(sys.executable).with_name("fdb")
SUBSETS = [subset for subset in catalog.V1_0 if subset.task != catalog.BACKCHANNEL]  # 672 samples


def transcripts(root: Path, scale: int) -> tuple[list, list]:
    """Write a tree of transcripts and annotations, and return the same as predictions and references."""
    rng = random.Random(0)
    predictions, references = [], []
    for subset in SUBSETS:
        for number in range(subset.size * scale):
            onset, event = rng.uniform(0, 9), [4.0, rng.uniform(4, 6)]
            times = [[onset + 0.3 * index, onset + 0.3 * index + 0.25] for index in range(rng.choice([0, 2, 30, 60]))]
            predictions.append({"text": "", "chunks": [{"text": "word", "timestamp": pair} for pair in times]})
            references.append({"subset": subset.name, "events": [event]})
            folder = root / subset.name / str(number)
            folder.mkdir(parents=True)
            (folder / "output.json").write_text(json.dumps(predictions[-1], indent=4))
            (folder / catalog.ANNOTATION_FILES[subset.task]).write_text(json.dumps([{"timestamp": event}]))
    return predictions, references


def zipped_release(root: Path, size: int) -> Path:
    for number in range(size):
        source = demo.CLIPS / "user_interruption" / str(number % 3 + 1)
        shutil.copytree(source, root / "synthetic_user_interruption" / str(number))
    return Path(shutil.make_archive(str(root), "zip", root))


def report(label: str, work, repeats: int = 5) -> None:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    print(f"{label:<58}{statistics.median(times):6.2f} s")


def fdb(*arguments) -> None:
    subprocess.run([FDB, *arguments], check=True, stdout=subprocess.DEVNULL)


def read_all(archive: Path, **settings) -> None:
    for row in datasets.load_dataset("fdb", "v1.0", split="synthetic_user_interruption", data_dir=archive, **settings):
        assert len(row["audio"]["array"])


def main() -> None:
    datasets.disable_progress_bars()
    report("fdb --help, whole process", partial(fdb, "--help"))
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "run")
            predictions, references = transcripts(root, scale)
            size = f"{len(predictions)} transcripts"
            report(f"fdb score, {size}, whole process", partial(fdb, "score", root))
            report(f"fdb score --json, {size}, whole process", partial(fdb, "score", root, "--json"))
            report(f"score_folder, {size}", partial(score_folder, root))
            compute = evaluate.load("fdb_takeover").compute
            report(f"compute, {size}", partial(compute, predictions=predictions, references=references))
            archive = zipped_release(Path(scratch, "data"), 200 * scale)
            report(f"stream and decode {200 * scale} clips from a zip", partial(read_all, archive, streaming=True), 3)
            report(f"prepare and decode {200 * scale} clips", partial(read_all, archive, cache_dir=scratch), 1)


if __name__ == "__main__":
    main()
