"""Seconds and peak memory of each job and interface, on stand-ins for the releases. Each step is a fresh process.

At full size this takes over an hour and needs 30 GB of disk. Past full size, only steps that run no model are timed.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import environment, python

NAMES = ("v1.0", "v1.5", "v3", "indic_fdb", "duplex_mpe")
HOURS_OF_AUDIO = dict(zip(NAMES, (3.6, 4.2, 1.3, 51, 140), strict=True))
MOST_HOURS_WRITTEN = 150  # past which a step that copies the audio is left out
FDB = ("-m", "fdb_metrics")


def steps(name: str, root: Path, scale: float) -> Iterator[tuple[str, tuple]]:
    def step(function: str, folder: Path = root) -> tuple:
        return "-m", "benchmarks.steps", function, name, folder

    release, run, written, hours = root / "release", root / "run", root / "written", HOURS_OF_AUDIO[name] * scale
    yield "stream and decode", step("stream")
    if hours <= MOST_HOURS_WRITTEN or name == "duplex_mpe":  # whose rows only point to their audio
        yield "load_dataset", step("load")
    if hours <= MOST_HOURS_WRITTEN:
        yield "fdb export, Parquet", (*FDB, "export", name, "--data", release, "-o", written)
    if scale <= 1:
        yield "generate", step("generate")
        yield "fdb score, cold", (*FDB, "score", run)
        yield "fdb score, cached", (*FDB, "score", run)
        yield "score_folder, cached", step("score_folder", run)
        yield "compute, cached", step("compute")
        agent = ("--model", "benchmarks.stand_ins:Talker")
        yield "fdb run, scored from the cache", (*FDB, "run", name, *agent, "--data", release, "-o", root / "again")
        yield "fdb compare, cached", (*FDB, "compare", run, root / "again")
        yield "fdb report, cached", (*FDB, "report", run, "-o", written / "report.html")
        if 4 * hours <= MOST_HOURS_WRITTEN:  # float WAVs, of both sides
            yield "fdb export, official layout", (*FDB, "export", run, "-o", written)
    yield "compute, saved results", step("compute_saved")
    if (saved := root / "saved").exists():
        yield "score_folder, saved results", step("score_folder", saved)
        yield "fdb score, saved results", (*FDB, "score", saved)
        yield "fdb compare, saved results", (*FDB, "compare", saved, root / "saved_too")
        yield "fdb report, saved results", (*FDB, "report", saved, "-o", written / "report.html")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benchmarks", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--scales", nargs="+", type=float, default=[0.02, 1, 10], help="1 is the release's size")
    parser.add_argument("--only", default="", help="time only the steps whose label has this text")
    arguments = parser.parse_args()
    for name in arguments.benchmarks:
        for scale in arguments.scales:
            with tempfile.TemporaryDirectory(prefix="fdb-scale-") as scratch:
                root, env = Path(scratch), environment(Path(scratch, "home"))
                python("-m", "benchmarks.steps", "build", name, root, scale, env=env)
                print(f"{name} x {scale:g}")
                for label, command in steps(name, root, scale):
                    if arguments.only in label:
                        ran = python(*command, env=env)
                        print(f"  {label:<34}{ran.seconds:8.1f} s{ran.megabytes:7.0f} MB", flush=True)
                        shutil.rmtree(root / "written", ignore_errors=True)


if __name__ == "__main__":
    main()
