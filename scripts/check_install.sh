#!/usr/bin/env bash
# Install the package in a new environment outside the checkout, and use it there.
# With no argument it installs a freshly built wheel; an argument is any other pip source, such as git+file://$PWD.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if [ $# -eq 0 ]; then
  "$checkout/.venv/bin/python" -m build --quiet --outdir dist "$checkout"
  set -- dist/*.whl
fi
"$checkout/.venv/bin/python" -m venv env
env/bin/python -m pip install --quiet --no-compile --constraint "$checkout/constraints.txt" "$1"

env/bin/fdb demo --no-cache
env/bin/python - "$checkout" <<'PYTHON'
import sys
from importlib.metadata import files
from pathlib import Path

import datasets
import evaluate

import fdb_metrics.modules

checkout = Path(sys.argv[1])
places = {name: name for name in ("fdb_datasets", "fdb_metrics")} | {n: f"fdb_datasets/{n}" for n in ("cards", "upload")}
expected = {
    f"{place}/{path.relative_to(checkout / folder).as_posix()}"
    for folder, place in places.items()
    for path in (checkout / folder).rglob("*")
    if path.is_file() and path.suffix != ".pyc"
}
installed = {str(path) for path in files("fdb-eval") if path.suffix != ".pyc" and ".dist-info" not in str(path)}
assert installed ^ expected == {"../../../bin/fdb"}, installed ^ expected

rows = datasets.load_dataset("fdb", "demo", split="user_interruption", streaming=True)
assert len(next(iter(rows))["audio"]["array"])
for source in ("fdb_interruption", str(Path(fdb_metrics.modules.__file__).parent / "fdb_interruption")):
    assert evaluate.load(source).compute(predictions=[{"chunks": []}] * 3, references=rows)["scored"] == 3
print("The installed package is whole.")
PYTHON
