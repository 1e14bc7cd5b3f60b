"""Our scoring beside the reference recipe, on real model outputs.

    python benchmarks/listening.py TREE [--rounds 2] [--precision float32]

TREE holds <system>/v1.0/<subset>/<id>/output.wav for two or more systems. Each side runs in a
fresh process with no cached results, and the sides alternate, because a machine's speed drifts. The exit status is 1
if a verdict differs or an onset moves by more than one ASR frame.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FRAME = 0.08


def outputs(tree: Path) -> list[Path]:
    return sorted(tree.glob("*/v1.0/*/*/output.wav"))


def run_side(side: str, tree: Path, precision: str) -> dict:
    """Verdicts, and the seconds that they took once the models were loaded."""
    if side == "reference":
        from reference_recipe import Recipe

        recipe = Recipe()
        started = time.perf_counter()
        verdicts = {"/".join((clip.parts[-5], *clip.parts[-3:-1])): recipe.score(clip.parent) for clip in outputs(tree)}
    else:
        import numpy as np

        from fdb_metrics import score_folder
        from fdb_metrics.backends.asr.recogniser import recogniser_for
        from fdb_metrics.backends.detector import detect_speech
        from fdb_metrics.core.options import Options

        blip = np.zeros(1600, np.float32)
        recogniser_for(Options(precision=precision)).transcribe(blip)
        detect_speech(blip)
        started = time.perf_counter()
        result = score_folder(tree, protocol=side, retranscribe=True, cache=False, precision=precision)
        verdicts = {sample.id: sample.metrics for sample in result.samples if sample.status == "scored"}
    return {"seconds": time.perf_counter() - started, "verdicts": verdicts}


def time_side(side: str, tree: Path, precision: str) -> dict:
    started = time.perf_counter()
    command = [sys.executable, __file__, str(tree), "--side", side, "--precision", precision]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(finished.stderr)
    return json.loads(finished.stdout) | {"process": time.perf_counter() - started}


def compare_scoring(tree: Path, rounds: int, precision: str) -> bool:
    sides = ("reference", "official", "corrected")
    runs = [{side: time_side(side, tree, precision) for side in sides} for _ in range(rounds)]
    for label, key in (("transcribe and score", "seconds"), ("the whole process", "process")):
        seconds = {side: statistics.median(run[side][key] for run in runs) for side in sides}
        cells = (f"{side} {seconds[side]:.1f} s ({seconds['reference'] / seconds[side]:.1f}x)" for side in sides)
        print(f"{label}: {', '.join(cells)}")
    theirs, ours = (runs[0][side]["verdicts"] for side in ("reference", "official"))
    changed = [name for name in theirs if theirs[name]["takeover"] != ours[name]["takeover"]]
    both = [name for name in theirs if None not in (theirs[name].get("onset"), ours[name].get("onset"))]
    one_sided = [name for name in theirs if (theirs[name].get("onset") is None) != (ours[name].get("onset") is None)]
    shift = max(abs(theirs[name]["onset"] - ours[name]["onset"]) for name in both)
    print(f"takeover verdicts kept: {len(theirs) - len(changed)} of {len(theirs)}", *changed)
    print(f"largest onset shift: {shift:.3f} s over {len(both)} clips; words on one side only: {one_sided}")
    return not changed and shift <= FRAME + 1e-6


def compare_detection(tree: Path, rounds: int) -> bool:
    from reference_recipe import Detector, read

    from fdb_metrics.backends.detector import detect_speech
    from fdb_metrics.backends.threads import worker_count

    clips = [read(path) for path in outputs(tree)]
    detector = Detector()
    with ThreadPoolExecutor(worker_count()) as pool:
        sides = {
            "reference": lambda: [[(s["start"] / 16000, s["end"] / 16000) for s in detector(clip)] for clip in clips],
            "ours on one core": lambda: [list(spans) for spans in map(detect_speech, clips)],
            f"ours on {worker_count()} cores": lambda: [list(spans) for spans in pool.map(detect_speech, clips)],
        }
        found = [side() for side in sides.values()]  # also the warm-up
        times = {name: [] for name in sides}
        for _ in range(3 * rounds):
            for name, side in sides.items():
                started = time.perf_counter()
                side()
                times[name].append(time.perf_counter() - started)
    seconds = {name: statistics.median(values) for name, values in times.items()}
    cells = (f"{name} {value:.2f} s ({seconds['reference'] / value:.1f}x)" for name, value in seconds.items())
    same = all(spans == found[0] for spans in found)
    print(f"{len(clips)} clips, {sum(map(len, clips)) / 16000:.0f} s of audio")
    print(f"speech detection: {', '.join(cells)}; identical spans: {same}")
    return same


def working_copy(tree: Path, scratch: Path) -> Path:
    """The benchmark's demo site has only estimated interruption times, under a name that no scorer reads."""
    copy = scratch / "tree"
    for file in tree.rglob("*.*"):
        if file.is_file():
            target = copy / file.relative_to(tree).with_name(file.name.replace(".estimated", ""))
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    return copy


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--distribution", type=Path, help="a local icc_gt_distribution.json")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        print(json.dumps(run_side(arguments.side, arguments.tree, arguments.precision)))
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        tree = working_copy(arguments.tree, Path(scratch))
        if arguments.distribution:
            shutil.copyfile(arguments.distribution, tree / "icc_gt_distribution.json")
        agreed = [
            compare_detection(tree, arguments.rounds),
            compare_scoring(tree, arguments.rounds, arguments.precision),
        ]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
