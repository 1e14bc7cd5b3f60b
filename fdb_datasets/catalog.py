"""The subsets of Full-Duplex-Bench v1.0 and v1.5, and where each is published."""

from dataclasses import dataclass

PAUSE = "pause_handling"
TURN = "smooth_turn_taking"
BACKCHANNEL = "backchannel"
INTERRUPTION = "user_interruption"
OVERLAP = "overlap"

ANNOTATION_FILES = {
    PAUSE: "pause.json",
    TURN: "turn_taking.json",
    INTERRUPTION: "interrupt.json",
    OVERLAP: "metadata.json",
}


@dataclass(frozen=True)
class Download:
    name: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Subset:
    name: str
    task: str
    size: int  # samples in the official release
    archive: Download | None = None


def from_repository(commit: str, path: str, sha256: str) -> Download:
    url = f"https://raw.githubusercontent.com/DanielLin94144/Full-Duplex-Bench/{commit}/{path}"
    return Download(path.rpartition("/")[2], url, sha256)


def _on_drive(name: str, task: str, size: int, file_id: str, sha256: str) -> Subset:
    return Subset(name, task, size, Download(f"{name}.zip", f"https://drive.google.com/uc?id={file_id}", sha256))


def _smallest_release(task: str) -> int:
    return min(subset.size for subset in (*V1_0, *V1_5) if subset.task == task)


def unofficial_subset(name: str, task: str) -> Subset:
    """A folder under a name of its own. It is held to the size of the task's smallest official subset."""
    return Subset(name, task, _smallest_release(task))


CANDOR_REPOSITORY = "betterup/candor-full-duplex-bench"
CANDOR = (Subset("candor_pause_handling", PAUSE, 216), Subset("candor_turn_taking", TURN, 119))

V1_0 = (
    _on_drive(
        "synthetic_pause_handling",
        PAUSE,
        137,
        "1iV0X6z3Z9SrmJvxJ2Hkij3nb8iuWbJyv",
        "593859a99fe27455caeb6e5de0cce8d392cf48aa4a62f9c05e66d67ab8d34797",
    ),
    *CANDOR,
    _on_drive(
        "icc_backchannel",
        BACKCHANNEL,
        55,
        "1HttNZbi0bYHe7a-CO_9vg_z7hMM8a5h0",
        "e4ce7903fbc18c0abc49a262d07df2fbd2fd17dc8bf7ad39f1f591fcd6d8b26f",
    ),
    _on_drive(
        "synthetic_user_interruption",
        INTERRUPTION,
        200,
        "1I36wGbPtZObjqI_1h11Rb2s1ulerb65a",
        "279d258e16c5b09a4ed1abd19ecf0c992935968a55d732d151218b82c35480de",
    ),
)

V1_5 = (
    _on_drive(
        "user_interruption",
        OVERLAP,
        200,
        "1wqYcYS4-30W2YMc3TfeMeoiaW9PLf4yT",
        "0560418f1d02e9d73a6136b24efac803daa63a2056d3f0d539a901fe9a70912e",
    ),
    _on_drive(
        "user_backchannel",
        OVERLAP,
        98,
        "1EGwCd9CdGuh8jeqwPENzbBs5FSEgnYL3",
        "abe3f1765b542e1b3c47b90f2d18a24d5203e392a78f2b7c90474fac06a69bb9",
    ),
    _on_drive(
        "talking_to_other",
        OVERLAP,
        100,
        "1Jh6ER4AUmqGgEZBTV0pcbDaMMQIWA7Kt",
        "2029a0687190a3bc9a9ec65ec620f484d831cb9dcdacb025a46e16a39cf62bc1",
    ),
    _on_drive(
        "background_speech",
        OVERLAP,
        100,
        "1W63k1BlQ0QCgvYCb_8YJNqFfUhBwI97W",
        "4dd2c23b3e03fe01ae36e2572bff1bc2679469f419741fc259f99fbc32d0a1d1",
    ),
)

DEMO = (
    *(unofficial_subset(task, task) for task in (PAUSE, TURN, BACKCHANNEL, INTERRUPTION)),
    *(unofficial_subset(f"overlap_{subset.name}", OVERLAP) for subset in V1_5),
)

CONFIGS = {"v1.0": V1_0, "v1": V1_0, "v1.5": V1_5, "demo": DEMO}
RELEASED = {subset.name: subset for subset in (*V1_0, *V1_5)}

# The human backchannel timing is in the benchmark's code repository, not in its data release.
ICC_DISTRIBUTION = from_repository(
    "d7336bda1385872b83b48a8d45d9c0003836a60d",
    "v1_v1.5/evaluation/icc_gt_distribution.json",
    "92bcd0ff27246aaa9a0136737b476afd456cd393f003944c3394c140e590f2a8",
)
