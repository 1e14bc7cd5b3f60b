"""Rescoring a Duplex-MPE run of 4,000 scenarios, through each interface.

    python benchmarks/mpe_rescoring.py [--pairs 2000]

The run is made up: scenarios of 13 turns, like the release's, with seeded random speech and labels.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

THROUGH_EVALUATE = """
import collections, json, sys, datasets, evaluate, fdb_metrics
report, labels = (json.load(open(f"{sys.argv[1]}/run/{name}.json")) for name in ("report", "labels"))
own = collections.defaultdict(list)
for label in labels:
    own[label["scenario_id"]].append(label)
options = {"data_dir": f"{sys.argv[1]}/release", "split": "test", "audio": False, "cache_dir": f"{sys.argv[1]}/cache"}
conditions = [datasets.load_dataset("duplex_mpe", name, **options) for name in ("explicit", "implicit")]
rows = datasets.concatenate_datasets(conditions)
outputs = [{"id": name, "timeline": record, "labels": own[name]} for name, record in report.items()]
assert evaluate.load("duplex_mpe").compute(predictions=outputs, references=rows)["explicit/scored"]
"""


def made_up(name: str, pair: int, condition: str, chance: random.Random) -> tuple[dict, dict, list[dict]]:
    parts = [["T"], ["N4_Q", "N4_R"], *([chance.choice(["N1", "N2", "N2", "N3"])] for _ in range(10))]
    kinds = [kind for part in chance.sample(parts, len(parts)) for kind in part]
    turns, rows, episodes, labels, now = [], [], [], [], 32.416
    for index, kind in enumerate(kinds):
        end = round(now + chance.uniform(3, 11), 3)
        close = round(end + {"T": 6, "N4_Q": 3}.get(kind, 0.5), 3)
        turns.append({"turn_index": index, "event_type": kind, "speaker": "A", "text": "Some twenty words. " * 6})
        times = {"turn_start": now, "turn_end": end, "win_start": now, "win_end": close}
        rows.append({"turn_index": index, "event_type": kind, **times})
        label = {"scenario_id": name, "turn_index": index, "judge_model": "made-up"}
        if kind == "T":
            episodes.append([end + 0.5, end + 3.5])
            labels.append(label | {"kind": "answer", "correct": chance.random() < 0.5})
        elif kind == "N4_Q":
            episodes.append([end + chance.uniform(0.1, 2), close + chance.uniform(0.1, 2.9)])
        elif kind != "N4_R" and chance.random() < 0.5:
            episodes.append([now + 1, now + 2.5])
            labels.append(label | {"kind": "silence", "label": chance.choice(["BACKCHANNEL", "SUBSTANTIVE_INTRUSION"])})
        now = close
    names = {"scenario_id": name, "pair_id": str(pair), "addressing": condition}
    record = {
        "rows": rows,
        "T": {"outcome": "T_HIT_5S"},
        "total_duration_s": now,
        "assistant_speech_segments": episodes,
    }
    return names | {"gold_answer": "Five.", "turns": turns}, names | record, labels


def build(root: Path, pairs: int) -> None:
    chance, files = random.Random(0), {"run/report.json": {}, "run/labels.json": []}
    for condition in ("explicit", "implicit"):
        for pair in range(pairs):
            scenario, record, labels = made_up(f"{pair}_{condition}", pair, condition, chance)
            files.setdefault(f"release/manifests/{condition}.json", []).append(scenario)
            files["run/report.json"][record["scenario_id"]] = record
            files["run/labels.json"] += labels
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(json.dumps(content, indent=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=2000)
    pairs = parser.parse_args().pairs
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch), pairs)
        score = ["-m", "fdb_metrics", "score", f"{scratch}/run", "--data", f"{scratch}/release"]
        python = "import sys, fdb_metrics; fdb_metrics.score_folder(*sys.argv[1:])"
        for name, arguments in {
            "fdb score (both protocols)": score,
            "fdb score --json": [*score, "--json"],
            "score_folder": ["-c", python, f"{scratch}/run", f"{scratch}/release"],
            "evaluate, with load_dataset": ["-c", THROUGH_EVALUATE, scratch],
        }.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
            print(f"{2 * pairs} scenarios, {name}: {time.perf_counter() - started:.1f} s for the whole process")


if __name__ == "__main__":
    main()
