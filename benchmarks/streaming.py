"""The bytes that a stream fetches from a loopback server, for its first row and for all of them."""

import json
import shutil
from pathlib import Path

from benchmarks.timing import environment, python

SPLIT = "synthetic_user_interruption"
READ = """
import gc, itertools, json, sys, datasets, fdb_datasets
datasets.config.USE_PARQUET_EXPORT = False
rows = iter(datasets.load_dataset(**json.loads(sys.argv[1]), streaming=True).decode(False))
print(sum(1 for _ in itertools.islice(rows, int(sys.argv[2]))))
del rows
gc.collect()  # or Arrow's threads can abort the exit
"""


def measure(scratch: Path, arguments) -> bool:
    from hub_server import Hub

    from benchmarks.stand_ins import RELEASES

    RELEASES["v1.0"](release := scratch / "release", 1)
    archive = Path(shutil.make_archive(str(scratch / SPLIT), "zip", release, SPLIT))
    python("-m", "fdb_metrics", "export", "v1.0", "--data", archive, "-o", scratch, env=environment(scratch / "home"))
    files = [archive, *(scratch / "fdb").rglob("*.parquet"), scratch / "fdb/README.md"]
    print("Streaming 200 rows (targets: 5 MB for the first, 1.2x the size for all)", flush=True)
    with Hub() as hub:
        held = {path.relative_to(scratch).as_posix().removeprefix("fdb/"): path.read_bytes() for path in files}
        hub.repositories["datasets/lab/fdb"] = held
        web, ours = f"{hub.url}/datasets/lab/fdb/resolve/main", {"path": "fdb", "name": "v1.0"}
        shards = sorted(name for name in held if name.endswith(".parquet"))
        cases = {
            "a zip on the Hub": ours | {"data_dir": f"hf://datasets/lab/fdb/{archive.name}"},
            "a zip over HTTP": ours | {"data_dir": f"{web}/{archive.name}"},
            "Parquet on the Hub": {"path": "lab/fdb", "name": "v1.0"},
            "Parquet over HTTP": {
                "path": "parquet",
                "data_files": {SPLIT: [f"{web}/{name}".replace("127.0.0.1", "localhost") for name in shards]},
            },
        }
        for label, source in cases.items():
            size, sent = sum(len(held[name]) for name in (shards if "Parquet" in label else [archive.name])), []
            for rows in (1, 200):
                home, hub.sent = scratch / f"{label} {rows}", 0
                env = environment(home, HF_ENDPOINT=hub.url, HF_HUB_CACHE=str(home), HF_HUB_OFFLINE="0", HF_TOKEN="")
                assert (
                    int(python("-c", READ, json.dumps(source | {"split": SPLIT}), rows * rows, env=env).output) == rows
                )
                sent.append(hub.sent)
            met = "met" if sent[0] <= 5e6 and sent[1] <= 1.2 * size else "MISSED"
            figures = f"{size / 1e6:5.0f} MB: first row {sent[0] / 1e6:5.2f} MB, all {sent[1] / size:.2f}x"
            print(f"  {label:<24}{figures}  ({met})", flush=True)
        hub.shutdown()
    return True
