"""Playing clips to an agent, one frame at a time, and saving what it says in the official layout."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from fdb_datasets import audio
from fdb_datasets.audio import Samples
from fdb_datasets.catalog import ICC_DISTRIBUTION
from fdb_datasets.sources import Source
from fdb_metrics.agents import Agent


def play(agent: Agent, clip: Samples) -> Samples:
    """The agent's channel, as long as `clip`. What it says in reply to a frame is heard in the next one."""
    size = agent.frame_size
    frames = np.pad(clip, (0, -len(clip) % size)).reshape(-1, size)
    spoken = [np.zeros(size, np.float32), *(agent.step(frame.copy()) for frame in frames)]
    return np.concatenate(spoken)[: len(clip)]


def play_subset(new_agent: Callable[[], Agent], source: Source, destination: Path) -> None:
    """Inputs and annotations are copied beside the outputs, so that the folder can be scored on its own."""
    for name, sample in source.folder.samples.items():
        clip = sample.audio("input")
        assert clip
        samples, rate = audio.decode(clip.read())
        agent = new_agent()
        output = play(agent, audio.resample(samples[:, 0], rate, agent.sampling_rate))
        (destination / name).mkdir(parents=True)
        for file_name, file in sample.files.items():
            (destination / name / file_name).write_bytes(file.read())
        soundfile.write(destination / name / "output.wav", output, agent.sampling_rate)
    if source.distribution_file:
        (destination / ICC_DISTRIBUTION.name).write_bytes(source.distribution_file.read())
