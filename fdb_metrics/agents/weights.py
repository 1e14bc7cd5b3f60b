"""A transformers model that is named or already loaded, and the settings of the agents made from one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from fdb_datasets import audio, demo
from fdb_datasets.errors import FdbError, Unavailable
from fdb_metrics.agents import Agent
from fdb_metrics.agents.session import Endpointing, Session
from fdb_metrics.agents.turn_taking import Turn, TurnTaker
from fdb_metrics.backends.checkpoint import find_checkpoint
from fdb_metrics.backends.devices import usable_device
from fdb_metrics.backends.recording import RATE

OPENING = "(The call has connected. Begin.)"  # what a model that speaks first is replying to


class TurnConfig(Endpointing, frozen=True, kw_only=True, forbid_unknown_fields=True):
    instructions: str | None = None
    max_new_tokens: Annotated[int, Meta(gt=0)] = 160
    generate: dict[str, Any] = {}  # noqa: RUF012
    language: str = "en"
    speaker: str | None = None


@dataclass(frozen=True)
class Weights:
    label: str
    source: str
    revision: str | None
    config: Mapping[str, Any]
    device: str
    trust_remote_code: bool
    loaded: Any = None

    @classmethod
    def of(cls, model: Any, device: str, trust_remote_code: bool) -> "Weights":
        if isinstance(model, str):
            found = find_checkpoint(model)
            return cls(found.label, found.source, found.revision, found.config, device, trust_remote_code)
        name = type(model).__name__
        config = model.config.to_dict() | {"architectures": [name]}
        return cls(
            f"loaded:{name}", model.name_or_path, None, config, str(model.device), trust_remote_code, model.eval()
        )

    def part(self, kind: str, **settings: Any) -> Any:
        """`kind` names a transformers class, such as AutoTokenizer."""
        import transformers

        try:
            return getattr(transformers, kind).from_pretrained(
                self.source, revision=self.revision, trust_remote_code=self.trust_remote_code, **settings
            )
        except (OSError, ValueError, ImportError) as error:
            raise Unavailable(f"{kind} could not be loaded for {self.source or self.label}: {error}") from error

    def model(self, kind: str) -> Any:
        if self.loaded is not None:
            return self.loaded
        device = usable_device(self.device)
        return self.part(kind, dtype="float32" if device == "cpu" else "auto").to(device)


def turn_takers(reply: Callable[[Turn], Any], config: TurnConfig) -> Callable[[int], list[Agent]]:
    """One reply is made and thrown away first, so that no sample's latency includes the model's start-up."""
    samples, rate = audio.decode((demo.REPLIES / "answer.flac").read_bytes())
    try:
        reply(Turn(audio.resample(np.ascontiguousarray(samples[: 2 * rate, 0]), rate, RATE), [], Session()))
    except FdbError:
        raise
    except Exception as error:
        raise Unavailable(f"The model failed on its first utterance: {type(error).__name__}: {error}") from error
    return lambda count: [TurnTaker(reply, config) for _ in range(count)]
