"""Run `fdb` again and again under a fault that comes a little later each time, until it gets through.

    python faults.py FAULT FOLDER ARGUMENT...

Each attempt is a fork, so that the imports are paid for once. After each, this prints its exit status and messages, and
the hash of every file in FOLDER.
"""

import hashlib
import itertools
import json
import os
import random
import resource
import signal
import sys
import traceback
from pathlib import Path

import datasets  # noqa: F401
import openai  # noqa: F401
import scipy.stats  # noqa: F401

from fdb_datasets import catalog
from fdb_metrics.cli import running  # noqa: F401
from fdb_metrics.cli.main import main

fault, folder, *arguments = sys.argv[1:]
if source := os.environ.get("ARCHIVE"):
    subset = catalog.Subset("own", catalog.OVERLAP, 1, catalog.Download("own.zip", *source.split()))
    catalog.CONFIGS["v1.5"] = (subset,)


def kill_at_file_operation(number):
    seen = itertools.count()

    def hook(event, details):
        is_write = event in ("os.rename", "os.remove", "os.mkdir") or (event == "open" and details[2] & os.O_CREAT)
        if is_write and str(details[0]).startswith(folder) and next(seen) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def attempt(lateness, messages):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1), os.dup2(messages, 2)
    if fault == "killed":
        kill_at_file_operation(int(lateness))
    else:  # the kernel cuts a write short at this size, and then kills the writer or gives it an error
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, [int(10 * lateness**3)] * 2)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fault == "killed in a write" else signal.SIG_IGN)
    try:
        os._exit(main(arguments))
    except BaseException:
        traceback.print_exc()
        os._exit(99)


chance, lateness, status = random.Random(os.environ.get("FDB_FAULT_SEED", "0")), 1.0, None
while status != 0 and lateness < 5000:
    reading, writing = os.pipe()
    if not (child := os.fork()):
        attempt(lateness, writing)
    os.close(writing)
    with open(reading) as pipe:
        said, status = pipe.read(), os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    hashes = {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    print(json.dumps({"status": status, "said": said, "files": hashes}), flush=True)
    lateness = lateness * chance.uniform(1.2, 1.8) + 0.5
