"""Greedy token-and-duration decoding, for a batch of clips."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from fdb_metrics.backends.asr.parakeet.linear import Linear
from fdb_metrics.backends.asr.parakeet.weights import Config, Weights

LOOKAHEAD = 5  # frames. A step costs what reading the weights costs, so it may as well cross two blanks


class Token(NamedTuple):
    id: int
    frame: int
    duration: int


@dataclass
class _Path:
    length: int
    position: int = 0
    stalled: int = 0
    tokens: list[Token] = field(default_factory=list)


class Decoder:
    def __init__(self, weights: Weights, config: Config) -> None:
        self._config, lstm = config, weights / "decoder.lstm"

        def gates(layer: int, *sources: str) -> Linear:  # nn.LSTM would lay its weights out again on every step
            weight = torch.cat([lstm[f"weight_{source}_l{layer}"] for source in sources], dim=1)
            return Linear(weight, sum(lstm[f"bias_{source}_l{layer}"] for source in sources), torch.float32, 1)

        self._from_token = gates(0, "ih")(weights["decoder.embedding.weight"])
        self._gates = [gates(0, "hh"), *(gates(layer, "ih", "hh") for layer in range(1, config.num_decoder_layers))]
        self._project = (weights / "decoder.decoder_projector").linear(typical_rows=1)
        self._head = (weights / "joint.head").linear(typical_rows=LOOKAHEAD)

    def __call__(self, frames: Any, lengths: Sequence[int]) -> list[list[Token]]:
        """`frames` is (rows, frames, width). Rows past the last length are padding."""
        config, (rows, count, width), device = self._config, frames.shape, frames.device
        paths = [_Path(length) for length in [*lengths, *[0] * (rows - len(lengths))]]
        every_row, ahead = torch.arange(rows, device=device)[:, None], torch.arange(LOOKAHEAD, device=device)
        blanks = torch.full([rows], config.blank_token_id, device=device)
        state = self._predict(blanks, frames.new_zeros(1 + 2 * len(self._gates), rows, width))
        while any(path.position < path.length for path in paths):
            places = torch.tensor([[path.position] for path in paths], device=device) + ahead
            logits = self._head((frames[every_row, places.clamp_(max=count - 1)] + state[0, :, None]).relu_())
            choices = torch.stack([part.argmax(-1) for part in logits.tensor_split([config.vocab_size], dim=-1)], -1)
            emitted = list(map(self._follow, paths, choices.tolist()))
            if any(token != config.blank_token_id for token in emitted):
                tokens = torch.tensor(emitted, device=device)
                state = torch.where((tokens != blanks)[:, None], self._predict(tokens, state), state)
        return [path.tokens for path in paths[: len(lengths)]]

    def _follow(self, path: _Path, choices: list[list[int]]) -> int:
        """Move on through blanks, up to the first token. Returns that token, or the blank."""
        config, first = self._config, path.position
        while path.position < min(path.length, first + LOOKAHEAD):
            token, step = choices[path.position - first]
            duration = config.durations[step]
            path.stalled = 0 if duration else path.stalled + 1
            if path.stalled and (token == config.blank_token_id or path.stalled >= config.max_symbols_per_step):
                duration, path.stalled = 1, 0
            path.position += duration
            if token != config.blank_token_id:
                path.tokens.append(Token(token, path.position - duration, duration))
                return token
        return config.blank_token_id

    def _predict(self, tokens: Any, state: Any) -> Any:
        """A state stacks the prediction, and then each LSTM layer's output and cell."""
        inputs, layers = None, []
        for gates, output, cell in zip(self._gates, state[1::2], state[2::2], strict=True):
            summed = (
                gates(output) + self._from_token[tokens] if inputs is None else gates(torch.cat([inputs, output], 1))
            )
            admit, keep, candidate, emit = summed.chunk(4, dim=1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            inputs = emit.sigmoid() * cell.tanh()
            layers += [inputs, cell]
        return torch.stack([self._project(inputs), *layers])
