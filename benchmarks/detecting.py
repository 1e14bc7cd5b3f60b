"""Scoring that needs only the detector, beside Silero's TorchScript model on the same files.

The outputs have a faint hiss throughout, so nothing is gained from skipping digital silence. The reference only finds
the speech; ours also applies the rules and works out the intervals.
"""

import json
import os
import random
import sys
from functools import partial
from pathlib import Path

from benchmarks.timing import alternating, environment, python, show

# The scale of the release, Silero's threshold, and the files that the official script listens to.
CASES = {"v1.5": (1, 0.5, ("input", "output")), "indic_fdb": (0.1, 0.7, ("output",))}


def build(name: str, root: Path) -> None:
    import numpy as np
    import soundfile

    from benchmarks.stand_ins import RELEASES, talk

    RELEASES[name](root, CASES[name][0])
    chance, noise = random.Random(0), np.random.default_rng(0)
    for clip in sorted(root.rglob("input.wav")):
        said = talk(chance, soundfile.info(clip).duration, 24000, 12)
        soundfile.write(clip.with_name("output.wav"), said + noise.normal(0, 5e-4, len(said)), 24000)


def spans(side: str, name: str, root: Path) -> list:
    from benchmarks.reference_recipe import Detector, read
    from fdb_metrics.backends.detector import detect_speech

    _, threshold, stems = CASES[name]
    clips = (read(path) for stem in stems for path in sorted(root.rglob(f"{stem}.wav")))
    if side == "ours":
        return [detect_speech(clip, threshold=threshold) for clip in clips]
    detect = partial(Detector(), threshold=threshold)
    return [[(span["start"] / 16000, span["end"] / 16000) for span in detect(clip)] for clip in clips]


def measure(scratch: Path, arguments) -> bool:
    print("Scoring with the detector alone, whole process", flush=True)
    env, agreed = environment(scratch / "home"), []
    for name in CASES:
        build(name, root := scratch / name)
        os.sync()  # or writing them out would slow the first round
        side = partial(python, "-m", __name__, name, root, env=env)
        score = ("-m", "fdb_metrics", "score", root, "--protocol", "official", "--no-cache", "--json")
        ran = alternating(
            {"reference": partial(side, "reference"), "ours": partial(python, *score, env=env)}, arguments.rounds
        )
        theirs, ours = json.loads(ran["reference"][0].output), json.loads(side("ours").output)
        same = sum(first == second for first, second in zip(theirs, ours, strict=True))
        show(
            f"{name}, the same spans in {same} of {len(ours)} files",
            *([item.seconds for item in runs] for runs in ran.values()),
            12,
        )
        agreed.append(same == len(ours))
    return all(agreed)


if __name__ == "__main__":
    name, root, side = sys.argv[1:]
    print(json.dumps(spans(side, name, Path(root))))
