"""Moshi, stepped a frame at a time for a batch of conversations. Its `generate()` does not listen as it speaks."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from fdb_datasets.audio import Samples
from fdb_metrics.agents import Agent
from fdb_metrics.agents.frames import FrameAgent
from fdb_metrics.agents.lockstep import Lockstep
from fdb_metrics.agents.session import Session
from fdb_metrics.agents.weights import Weights

BATCH_SIZE = 8


class MoshiConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are those of Kyutai's own inference code. A temperature of 0 is greedy."""

    temperature: Annotated[float, Meta(ge=0)] = 0.8
    top_k: Annotated[int, Meta(gt=0)] = 250
    text_temperature: Annotated[float, Meta(ge=0)] = 0.7
    text_top_k: Annotated[int, Meta(gt=0)] = 25


def load(weights: Weights, config: MoshiConfig, batch_size: int) -> Callable[[int], list[Agent]]:
    model = weights.model("MoshiForConditionalGeneration")

    def agents(count: int) -> list[Agent]:
        # Always the full size: the last bits of a matrix product depend on its shape, and can change a token.
        streams = Streams(model, config, batch_size)
        together = Lockstep(streams.step, count)
        return [MoshiAgent(streams, together, slot) for slot in range(count)]

    return agents


class Streams:
    """The state of a batch. On both channels, every codebook but the first runs one frame late."""

    def __init__(self, model: Any, config: MoshiConfig, size: int) -> None:
        from fdb_metrics.agents.mimi import StreamingMimi

        self._model, self._config, self._codebooks = model, config, model.config.num_codebooks
        self._codec = StreamingMimi(model.audio_encoder, self._codebooks)
        self.rate = model.audio_encoder.config.sampling_rate
        self.frame_size = round(self.rate / model.audio_encoder.config.frame_rate)
        self.chance = [np.random.default_rng(0) for _ in range(size)]
        start = model.get_unconditional_inputs(size)
        self.text, self._own, self._user = (
            start.input_ids[:, 0],
            start.moshi_audio_codes[..., 0],
            start.user_audio_codes[..., 0],
        )
        self._cache = None

    def step(self, frames: dict[int, Samples]) -> dict[int, Samples]:
        import torch

        heard = np.zeros((len(self.chance), self.frame_size), np.float32)
        heard[list(frames)] = list(frames.values())
        with torch.inference_mode():
            if self._cache is None:
                blank = self._own
                self._advance(self._user)
                self._own = _first_of(self._own, blank)
            codes = self._codec.encode(torch.from_numpy(heard).to(self._model.device, self._model.dtype))
            earlier = self._own
            self._advance(_first_of(codes, self._user))
            self._user = codes
            spoken = self._codec.decode(_first_of(earlier, self._own)).float().cpu().numpy()
        return {slot: spoken[slot] for slot in frames}

    def _advance(self, user: Any) -> None:
        import torch

        model, config = self._model, self._config
        draws = torch.tensor(
            np.array([chance.random(1 + self._codebooks) for chance in self.chance]),
            dtype=torch.float32,
            device=model.device,
        )
        found = model(
            input_ids=self.text[:, None],
            moshi_audio_codes=self._own[..., None],
            user_audio_codes=user[..., None],
            cache=self._cache,
            use_cache=True,
        )
        tokens, depth_cache = [_pick(found.logits, config.text_temperature, config.text_top_k, draws[:, 0])], None
        for codebook in range(1, 1 + self._codebooks):
            depth = model.depth_decoder(
                input_ids=tokens[-1][:, None],
                last_hidden_state=found.last_hidden_state,
                cache=depth_cache,
                use_cache=True,
            )
            tokens.append(_pick(depth.logits, config.temperature, config.top_k, draws[:, codebook]))
            depth_cache = depth.cache
        self.text, self._own, self._cache = tokens[0], torch.stack(tokens[1:], dim=1), found.cache


def _first_of(codes: Any, others: Any) -> Any:
    """The first codebook of `codes`, with the rest of `others`."""
    mixed = others.clone()
    mixed[:, 0] = codes[:, 0]
    return mixed


def _pick(logits: Any, temperature: float, top_k: int, draws: Any) -> Any:
    """Each conversation brings its own random number, so its tokens do not depend on the others in the batch."""
    best = logits[:, -1].float().topk(min(top_k, logits.shape[-1]) if temperature else 1)
    cumulative = (best.values / (temperature or 1.0)).softmax(-1).cumsum(-1)
    return best.indices.gather(1, (cumulative[:, :-1] < draws[:, None]).sum(-1, keepdim=True))[:, 0]


class MoshiAgent(FrameAgent):
    def __init__(self, streams: Streams, together: Lockstep, slot: int) -> None:
        self.sr = self.out_sr = streams.rate
        self.frame_size = streams.frame_size
        super().__init__()
        self._streams, self._together, self._slot = streams, together, slot

    def start(self, session: Session) -> None:
        self._streams.chance[self._slot] = np.random.default_rng(session.seed)

    def step(self, frame: Samples) -> Samples:
        return self._together.step(self._slot, frame)

    def close(self) -> None:
        self._together.leave(self._slot)
