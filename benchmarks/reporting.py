"""Reporting on and comparing a run of IndicFDB's size, and how quickly its page responds.

    python benchmarks/reporting.py [--samples 12350]

The samples are FDB v1 interruptions with transcripts of 40 words and no audio. The page is timed in Chromium.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright


def build(folder: Path, count: int, seed: int) -> None:
    chance = random.Random(seed)
    for number in range(count):
        (sample := folder / "synthetic_user_interruption" / str(number)).mkdir(parents=True)
        start = 8 + 2 * chance.random()
        words = [{"text": "word", "timestamp": [start + at / 4, start + (at + 1) / 4]} for at in range(40)]
        (sample / "interrupt.json").write_text(json.dumps([{"interrupt": "Wait.", "timestamp": [6, 8]}]))
        (sample / "output.json").write_text(json.dumps({"chunks": words * (chance.random() < 0.9)}))


def timed(name: str, work) -> None:
    started = time.perf_counter()
    work()
    print(f"{name}: {time.perf_counter() - started:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=12350)
    count = parser.parse_args().samples
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        first, second, report = (Path(scratch, name) for name in ("a", "b", "report.html"))
        build(first, count, 0), build(second, count, 1)

        def fdb(*arguments: object) -> None:
            subprocess.run([sys.executable, "-m", "fdb_metrics", *map(str, arguments)], check=True, capture_output=True)

        timed("fdb compare, whole process", lambda: fdb("compare", first, second))
        timed("fdb report, whole process", lambda: fdb("report", first, "-o", report))
        flags = ["--disable-background-networking"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        timed(f"opening the page ({report.stat().st_size / 1e6:.0f} MB)", lambda: page.goto(report.as_uri()))
        timed("choosing a figure", page.locator("button.cell").nth(1).click)


if __name__ == "__main__":
    main()
