"""Playing clips to an agent, one frame at a time, and saving what it says in the official layout."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from fdb_datasets import audio
from fdb_datasets.audio import Samples
from fdb_datasets.layout import SubsetFolder
from fdb_metrics.agents import Agent


def play(agent: Agent, clip: Samples) -> Samples:
    """The agent's channel, as long as `clip`. What it says in reply to a frame is heard in the next one."""
    size = agent.frame_size
    frames = np.pad(clip, (0, -len(clip) % size)).reshape(-1, size)
    spoken = [np.zeros(size, np.float32), *(agent.step(frame.copy()) for frame in frames)]
    return np.concatenate(spoken)[: len(clip)]


def play_subset(new_agent: Callable[[], Agent], subset: SubsetFolder, destination: Path) -> None:
    for name, sample in subset.samples.items():
        clip = sample.audio("input")
        assert clip
        samples, rate = audio.decode(clip.read())
        agent = new_agent()
        output = play(agent, audio.resample(samples[:, 0], rate, agent.sampling_rate))
        (destination / name).mkdir(parents=True)
        soundfile.write(destination / name / "output.wav", output, agent.sampling_rate)
