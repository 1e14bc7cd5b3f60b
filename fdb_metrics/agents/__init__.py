"""Systems under test, behind one interface: that of Duplex-MPE's models, with a few optional additions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from fdb_datasets.audio import Samples


class Agent(Protocol):
    """Made afresh for each sample. It may also have:

    out_sr          the rate of its speech, if that is not `sr`
    frame_size      how many samples it would like at a time (default: 80 ms)
    start(session)  called before any audio, with the instructions and tools
    close()         called at the end, whatever happened
    is_causal       True if no sample that it returns depends on later input, so that it need not be delayed
    clock           "measured" or "wall", if its timing is not that of the audio alone
    lag             the most seconds by which it has fallen behind the wall clock
    is_preparing    True while a reply is on its way but not yet audible
    transcript      the text of what it has finished saying
    """

    sr: int

    def feed(self, chunk: Samples) -> Any:
        """Hear mono float32 audio, and return as many seconds of speech or silence."""


@dataclass(frozen=True)
class System:
    description: Mapping[str, str]  # for the run's settings and signature
    # Loads the weights. Its result makes any number of fresh agents, up to `batch_size`, that are fed side by side.
    load: Callable[[], Callable[[int], list[Agent]]]
    batch_size: int = 1
    workers: int = 1  # batches at once
